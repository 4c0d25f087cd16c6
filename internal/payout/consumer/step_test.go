package consumer

import (
	"strconv"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
)

func TestTopUpTakesHeadsForFreeSlotsAndSpares(t *testing.T) {
	for name, c := range map[string]struct {
		running, late, want int
		opening             gate.Opening
	}{
		"free slots":                         {running: 7, opening: gate.Opening{Free: 3}, want: 3},
		"and spares":                         {running: 7, late: 1, opening: gate.Opening{Free: 3}, want: 5},
		"no spares in a pause":               {running: 7, late: 1, opening: gate.Opening{Free: 3, CallIn: gate.Forever}},
		"no probe, which the agenda chooses": {late: 1, opening: gate.Opening{Free: 10, Probing: true}},
	} {
		owned := &ownership{}
		e := newEngine(&announcer{Consumer: &Consumer{Limits: gate.Limits{MaxInFlight: 10}}}, owned, newInbox(owned))
		past := time.Now().Add(-time.Second)
		for user := range 20 {
			e.agenda.put(ledger.Head{User: strconv.Itoa(user), Due: past})
		}
		for range c.running {
			e.room.began(gate.Whole)
		}
		e.room.hear(map[string]gate.Opening{gate.Whole: c.opening}, past)
		e.room.endedLate(c.late)
		if heads, _ := e.topUp(nil); len(heads) != c.want {
			t.Errorf("%s: took %d heads, want %d", name, len(heads), c.want)
		}
	}
}
