package cdc_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
)

// passage is one call of Passed.
type passage struct {
	At      position.Position
	Through time.Time
}

type passages struct {
	mu  sync.Mutex
	all []passage
}

func (p *passages) note(at position.Position, through time.Time) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = append(p.all, passage{at, through})
	return nil
}

// await returns the calls up to the first that is through a time.
func (p *passages) await(t *testing.T, through time.Time) (calls []passage) {
	t.Helper()
	stacktest.Eventually(t, "a call of Passed through "+through.String(), func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		calls = slices.Clone(p.all[:slices.IndexFunc(p.all, func(c passage) bool { return c.Through.After(through) })+1])
		return len(calls) > 0
	})
	return calls
}

// A follower meets old heartbeats, and must not take them to say that the log ends there now.
func TestAFollowerDatesHeartbeatsAsTheLeaderDid(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	var led, followed passages
	s := f.share(patience)
	f.exec("INSERT INTO ours VALUES (1, 'a')")
	s.lead(cdc.Reader{Passed: led.note}, f.start)
	led.await(t, time.Now())
	f.exec("INSERT INTO ours VALUES (2, 'b')")
	end := time.Now()
	led.await(t, end.Add(time.Second))

	s.join(cdc.Reader{Passed: followed.note, UntilTime: end}, f.start).wait().yields("+1,a", "+2,b")
	equal(t, "calls of Passed", followed.await(t, end), led.await(t, end))
	s.wantStreams(0)
}

func TestPassedFollowsEveryTransactionAndThenTheClock(t *testing.T) {
	f := newFixture(t, stacktest.MySQLWithGTIDs(t))
	f.prepare("'open'", "INSERT INTO ours VALUES (1, 'a')")
	f.exec("INSERT INTO other VALUES (1, 'read before')")
	from := f.read(f.start).latest()
	f.exec("FLUSH BINARY LOGS")
	var places []position.Position
	for _, statement := range []string{"INSERT INTO other VALUES (2, 'x')", "XA COMMIT 'open'", "ALTER TABLE other ADD n INT"} {
		f.exec(statement)
		end := f.end()
		end.GTIDs = ""
		places = append(places, *end)
	}

	var passed passages
	now := time.Now()
	r := follow(t, cdc.Reader{Server: f.server, Passed: passed.note}, from)
	calls := passed.await(t, now)
	var got []position.Position
	for _, c := range calls {
		got = append(got, c.At)
	}
	equal(t, "places", got, append(places, places[2]))
	equal(t, "the time of the commit", calls[1].Through, r.stop().commits[0].CommittedAt)
}
