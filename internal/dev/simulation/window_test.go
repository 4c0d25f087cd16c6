package simulation

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
)

// surveysToAgree is how many surveys an instance may take, after a reload, to share a lower limit with the others.
const surveysToAgree = 4

// chooseWindows sets them as times of the day, since a run begins at midnight.
func (w *world) chooseWindows() {
	for range 3 {
		if w.strikes(faultWindow, 50) {
			from := w.upTo(pick(w, w.busy+time.Second, w.storm))
			window := calendar.Window{Destination: pick(w, w.gateNames()...), From: from, Until: from + w.upTo(pick(w, time.Second, 20*time.Second)), Zone: time.UTC}
			w.limits.Closed = append(w.limits.Closed, window)
		}
	}
	w.inFile = w.limits
}

// closed goes by the file. A reload only ever takes windows out of that, so each instance has at least these.
func (w *world) closed(destination string) bool {
	return slices.ContainsFunc(w.inFile.Closed, func(window calendar.Window) bool {
		return (window.Destination == gate.Whole || window.Destination == destination) && window.From <= w.clock && w.clock < window.Until
	})
}

// marking sees a row before it gets its mark.
func (j *judge) marking(r *row) {
	h := j.w.ledger.histories[r.id]
	if e := h.Find(func(e *attempt.Entry) bool { return e.Marking }); e != nil && !j.blind && j.w.closed(e.Destination) {
		j.w.fail("row %s is marked in a window", r.id)
	}
}

// reload changes the file, within the run's limits, and signals most instances.
func (w *world) reload() {
	w.inFile.MaxInFlight = 1 + w.random.IntN(w.limits.MaxInFlight)
	w.inFile.PerDestination = min(w.limits.PerDestination, 1+w.random.IntN(w.inFile.MaxInFlight))
	w.inFile.Rate = w.limits.Rate / pick(w, 1.0, 2)
	if w.backlog {
		w.inFile.MaxInFlight, w.inFile.PerDestination = w.limits.MaxInFlight/2, w.limits.PerDestination/2
	}
	if w.chance(30) {
		w.inFile.Closed = nil
	}
	for _, in := range w.instances {
		if w.chance(80) {
			in.after(w.upTo(time.Second), func() { in.post(in.reload) })
		}
	}
}

func (in *instance) reload() {
	w := in.w
	w.note("instance %d reloads %+v", in.id, w.inFile)
	w.judge.disturbed(0)
	in.machine.Reload(w.inFile, w.now)
	in.slots, in.surveyedAt = w.inFile.MaxInFlight, time.Time{}
	in.allowed, in.surveysSinceReload = max(in.allowed, in.slots), 0
}

func (in *instance) surveyed() {
	in.surveysSinceReload++
	if in.surveysSinceReload >= surveysToAgree {
		in.allowed = in.slots
	}
}

// endBackoffs is the second half of a resume.
func (o *operator) endBackoffs(name string) {
	var (
		transfers []string
		refs      []attempt.Ref
	)
	for _, e := range o.w.ledger.entries {
		if !e.Finished() && (name == gate.Whole || name == e.Destination) {
			transfers, refs = append(transfers, e.Transfer), append(refs, e.Ref())
		}
	}
	o.w.ledger.edit(transfers, func(b *machine.Book) { o.w.reach(reachedEndedBackoff, b.EndBackoffs(refs, o.w.now) > 0) })
}

func (o *operator) resume() {
	if !o.blind {
		o.steer(pick(o.w, o.w.gateNames()...), false)
	}
}
