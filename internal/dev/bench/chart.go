package bench

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"text/template"
)

//go:embed chart.svg.tmpl
var chartText string

var chartTemplate = template.Must(template.New("").Parse(chartText))

// The chart's measures, in pixels.
const (
	chartWidth  = 880
	chartMargin = 24
	headHeight  = 76
	panelWidth  = 432
	panelHeight = 112
	nameWidth   = 130
	longestBar  = 192
	lineHeight  = 17
)

type chart struct {
	Width, Height int
	Margin        int
	Basis         string
	Panels        []panel
	Notes         []note
}

// A panel compares binlane with a peer in one figure.
type panel struct {
	X, Y           int
	Title, Caption string
	Bars           [2]bar
}

// A bar is as long as the median. Its whisker spans the runs.
type bar struct {
	Name, Value         string
	Ours                bool
	X, Y                int
	Length, Least, Most float64
}

type note struct {
	Y    int
	Text string
}

// writeChart draws each target that sets binlane against a peer.
func (r *report) writeChart(out io.Writer) error {
	c := chart{Width: chartWidth, Margin: chartMargin, Basis: r.Setting.basis()}
	for _, done := range r.Results {
		for _, v := range done.Verdicts {
			if peer, ok := v.peer(); ok {
				c.Panels = append(c.Panels, newPanel(&done, v, peer, len(c.Panels)))
			}
		}
	}
	if len(c.Panels) == 0 {
		return errors.New("there is nothing to chart: run a work that has a peer")
	}
	c.Height = headHeight + (len(c.Panels)+1)/2*panelHeight
	for _, text := range r.Setting.lines() {
		c.Notes = append(c.Notes, note{c.Height, text})
		c.Height += lineHeight
	}
	c.Height += chartMargin - lineHeight
	return chartTemplate.Execute(out, c)
}

func (v verdict) peer() (name string, ok bool) {
	name = v.of
	if name == binlane {
		name = v.over
	}
	return name, name == debezium || name == usualDesign || name == parallelConsumer || name == restate
}

func newPanel(done *result, v verdict, peer string, place int) panel {
	p := panel{
		X: chartMargin + place%2*panelWidth, Y: headHeight + place/2*panelHeight,
		Title:   fmt.Sprintf("%s: %s", done.Title, v.metric),
		Caption: fmt.Sprintf("%s %s", plain.format(v.Figure.Median), v.Phrase),
	}
	names := [2]string{binlane, peer}
	figures := [2]spread{spreadOf(done.values(binlane, v.metric)), spreadOf(done.values(peer, v.metric))}
	scale := longestBar / max(figures[0].Most, figures[1].Most)
	for i, figure := range figures {
		p.Bars[i] = bar{
			Name: names[i], Value: v.metric.unit().format(figure.Median), Ours: i == 0, X: nameWidth, Y: 40 + 22*i,
			Length: max(1, figure.Median*scale), Least: figure.Least * scale, Most: figure.Most * scale,
		}
	}
	return p
}
