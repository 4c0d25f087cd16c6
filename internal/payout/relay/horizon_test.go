package relay

import (
	"testing"
	"time"

	"github.com/binlane/binlane/position"
)

func TestTheHorizonMovesOnlyOnASign(t *testing.T) {
	ms := func(n int64) time.Time { return time.UnixMilli(1e12 + n) }
	place := func(offset uint64) position.Position { return position.Position{File: "binlog.000001", Offset: offset} }
	waits := func(s *tracker, sent uint64, times ...int64) {
		for _, at := range times {
			s.drained(sent, ms(at))
		}
	}
	for name, c := range map[string]struct {
		read         func(*tracker)
		acknowledged uint64
		want         time.Time
	}{
		"an idle server":                     {func(s *tracker) { waits(s, 0, 0, 200, 400) }, 0, ms(400)},
		"an idle server, and Kafka is down":  {func(s *tracker) { waits(s, 5, 0, 200, 400) }, 4, time.Time{}},
		"a large transaction with one stall": {func(s *tracker) { waits(s, 0, 0, 1, 300, 301, 302) }, 0, time.Time{}},
		"a slow reader that makes records":   {func(s *tracker) { waits(s, 0, 0); waits(s, 1, 200); waits(s, 2, 400) }, 2, time.Time{}},
		"a slow reader among other tables": {func(s *tracker) {
			for at := int64(0); at < 1000; at += 200 {
				s.progressed(place(10), time.Time{}, 0, ms(at))
				waits(s, 0, at)
			}
		}, 0, time.Time{}},
		"a record":                       {func(s *tracker) { s.progressed(place(10), ms(5), 1, ms(900)) }, 1, ms(5)},
		"a record that Kafka lacks":      {func(s *tracker) { s.progressed(place(10), ms(5), 1, ms(9)); s.progressed(place(20), ms(7), 2, ms(9)) }, 1, ms(5)},
		"a record from a clock ahead":    {func(s *tracker) { s.progressed(place(10), ms(5000), 1, ms(9)) }, 1, time.Time{}},
		"an old record, after a new one": {func(s *tracker) { s.progressed(place(10), ms(7), 1, ms(9)); s.progressed(place(20), ms(5), 2, ms(9)) }, 2, ms(7)},
		"an idle table on a busy server": {func(s *tracker) {
			s.sawEnd(logEnd{place(10), ms(100)})
			s.sawEnd(logEnd{place(20), ms(200)})
			s.sawEnd(logEnd{place(30), ms(300)})
			s.progressed(place(25), ms(1), 0, ms(900))
		}, 0, ms(200)},
		"a long outage of Kafka": {func(s *tracker) {
			for at := range int64(3 * mostStamps) {
				waits(s, 1, 200*at)
			}
		}, 1, ms(200 * (3*mostStamps - 1))},
	} {
		var r Relay
		var acknowledged uint64
		s := r.horizon.begin(func() uint64 { return acknowledged })
		c.read(s)
		acknowledged = c.acknowledged
		if len(s.unsent) > mostStamps {
			t.Errorf("%s: it remembers %d sightings", name, len(s.unsent))
		}
		s.end()
		if !r.Through().Equal(c.want) {
			t.Errorf("%s: through %v, want %v", name, r.Through(), c.want)
		}
	}
}
