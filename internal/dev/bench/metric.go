package bench

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A metric names a figure. Values are in seconds, bytes or shares of 1.
type metric string

const (
	rate          metric = "rate"
	elapsed       metric = "time"
	medianLatency metric = "median latency"
	tailLatency   metric = "99th percentile"
	slotsBusy     metric = "slots busy"
	mysqlDistance metric = "round trip to MySQL"
	roundTrips    metric = "round trips a transfer"
	binlogBytes   metric = "binlog a transfer"
	stateBytes    metric = "state a transfer"
	exportTime    metric = "export of a day"
	listTime      metric = "list of the rejected"
	startUp       metric = "start-up"
	peakMemory    metric = "peak memory"
	idleMemory    metric = "idle memory"
	idleCPU       metric = "idle CPU"
	restedMemory  metric = "memory after the load"
	ownCPU        metric = "own CPU a transfer"
	mysqlCPU      metric = "MySQL's CPU a transfer"
	brokerCPU     metric = "broker's CPU a transfer"
	benchCPU      metric = "bench's CPU a transfer"
	wholeCPU      metric = "own CPU"
	wholeMySQLCPU metric = "MySQL's CPU"
	wholeTrips    metric = "round trips"
	rowsRead      metric = "rows that InnoDB read"
)

// A unit is how a value is shown.
type unit struct {
	suffix string
	scale  float64
}

var (
	plain        = unit{"", 1}
	perSecond    = unit{"/s", 1}
	seconds      = unit{" s", 1}
	milliseconds = unit{" ms", 1e3}
	microseconds = unit{" µs", 1e6}
	inBytes      = unit{" B", 1}
	megabytes    = unit{" MB", 1e-6}
	percent      = unit{"%", 100}
)

// metrics has them in the order in which they are shown.
var metrics = []struct {
	metric
	unit
}{
	{rate, perSecond}, {elapsed, seconds}, {medianLatency, milliseconds}, {tailLatency, milliseconds}, {slotsBusy, percent},
	{wholeCPU, seconds}, {wholeMySQLCPU, seconds}, {wholeTrips, plain}, {rowsRead, plain},
	{mysqlDistance, milliseconds}, {roundTrips, plain}, {binlogBytes, inBytes}, {stateBytes, inBytes}, {exportTime, milliseconds}, {listTime, milliseconds},
	{startUp, seconds}, {peakMemory, megabytes}, {idleMemory, megabytes}, {idleCPU, percent}, {restedMemory, megabytes},
	{ownCPU, microseconds}, {mysqlCPU, microseconds}, {brokerCPU, microseconds}, {benchCPU, microseconds},
}

func (m metric) unit() unit {
	for _, known := range metrics {
		if known.metric == m {
			return known.unit
		}
	}
	return plain
}

// number gives three significant digits, or all of a larger whole number.
func (u unit) number(value float64) string {
	value *= u.scale
	if math.Abs(value) >= 99.95 || value == 0 {
		return grouped(int(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'f', 2-int(math.Floor(math.Log10(math.Abs(value)))), 64)
}

func (u unit) format(value float64) string { return u.number(value) + u.suffix }

func grouped(count int) string { return message.NewPrinter(language.English).Sprint(count) }

// A sample is one trial's figures.
type sample map[metric]float64

// setSpan counts no less than a millisecond, which is the step of the broker's clock.
func (s sample) setSpan(transfers int, first, last time.Time) {
	s[elapsed] = max(last.Sub(first), time.Millisecond).Seconds()
	s[rate] = float64(transfers) / s[elapsed]
}

// headline gives the first few figures.
func (s sample) headline() string {
	var parts []string
	for _, m := range metrics {
		if value, ok := s[m.metric]; ok && len(parts) < 4 {
			parts = append(parts, fmt.Sprintf("%s %s", m.metric, m.format(value)))
		}
	}
	return strings.Join(parts, ", ")
}
