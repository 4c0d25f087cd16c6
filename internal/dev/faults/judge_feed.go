package faults

import (
	"maps"
	"slices"
	"time"
)

// An excuse is a time in which another process may take a target over from one that cannot know it.
type excuse struct {
	instance string
	// until is zero for a process that was killed.
	from, until time.Time
}

func (e excuse) covers(d delivery) bool {
	return d.instance == e.instance && (d.ended.IsZero() || d.ended.After(e.from)) && (e.until.IsZero() || d.at.Before(e.until))
}

// feedVerdict is what the source, the copy, the journal and the service's calls say.
type feedVerdict struct {
	Orders          int    `json:"orders"`
	Changes         int    `json:"changes"`
	SourceChecksum  uint64 `json:"source_checksum"`
	CopyChecksum    uint64 `json:"copy_checksum"`
	Calls           int    `json:"calls"`
	SnapshotRecords int    `json:"snapshot_records"`
	Refused         int    `json:"refused"`
	// Repeats are the calls with a record that the service had accepted.
	Repeats         int `json:"repeats"`
	ExcusedOverlaps int `json:"excused_overlaps"`

	WrongChecksum  breach `json:"wrong_checksum"`
	WrongInCopy    breach `json:"wrong_in_copy"`
	WrongAtService breach `json:"wrong_at_service"`
	Missing        breach `json:"missing"`
	// Altered are the calls that have an earlier one's version and key, but not its bytes.
	Altered    breach `json:"altered"`
	OutOfOrder breach `json:"out_of_order"`
	Overlaps   breach `json:"overlaps"`
	Unreadable int    `json:"unreadable"`
}

func judgeFeed(b shopState, s *service, excuses []excuse) feedVerdict {
	calls, unreadable := s.deliveries()
	v := feedVerdict{
		Orders: len(b.source.rows), Changes: len(b.changes), SourceChecksum: b.source.checksum, CopyChecksum: b.copied.checksum,
		Calls: len(calls), Unreadable: unreadable,
	}
	if v.SourceChecksum != v.CopyChecksum {
		v.WrongChecksum.add("the copy has %d, not %d", v.CopyChecksum, v.SourceChecksum)
	}
	v.WrongInCopy = compareOrders(b.copied.rows, b.source.rows)
	v.judgeCalls(b, calls, excuses)
	return v
}

func (v *feedVerdict) judgeCalls(b shopState, calls []delivery, excuses []excuse) {
	byKey, accepted := map[int][]delivery{}, map[change]bool{}
	for _, d := range calls {
		byKey[d.change().id] = append(byKey[d.change().id], d)
		if d.accepted && d.Op != "r" {
			accepted[d.change()] = true
		}
	}
	var kept []order
	for _, id := range slices.Sorted(maps.Keys(byKey)) {
		v.judgeOverlaps(byKey[id], excuses)
		// A row that a restore has taken away gets no delete if Kafka has lost its records too.
		if row := v.judgeRecords(byKey[id]); row != nil && !b.undone.changes[change{row.ID, row.Revision, false}] {
			kept = append(kept, *row)
		}
	}
	v.WrongAtService = compareOrders(kept, b.source.rows)
	for _, c := range b.changes {
		if !accepted[c] {
			v.Missing.add("%+v", c)
		}
	}
}

// judgeRecords takes one key's calls, and returns the row of the greatest version that was accepted.
// A record is in order if all that came before it are accepted, and older by both the version and the
// application's revision. A new epoch may begin with an earlier revision.
func (v *feedVerdict) judgeRecords(calls []delivery) *order {
	firsts, acceptedAt := map[string]delivery{}, map[string]time.Time{}
	var latest, kept record
	for _, d := range calls {
		taken := func(version string) bool { at, is := acceptedAt[version]; return is && !at.After(d.at) }
		first, known := firsts[d.Version]
		switch {
		case known && first.digest != d.digest:
			v.Altered.add("version %s of order %d", d.Version, d.change().id)
		case known && taken(d.Version):
			v.Repeats++
		case known:
		case latest.Version != "" && (d.Version < latest.Version || d.epoch() == latest.epoch() && d.change().precedes(latest.change())):
			v.OutOfOrder.add("%+v with version %s came after %+v with %s", d.change(), d.Version, latest.change(), latest.Version)
		case latest.Version != "" && !taken(latest.Version):
			v.OutOfOrder.add("%+v came before %+v was accepted", d.change(), latest.change())
			fallthrough
		default:
			latest = d.record
		}
		if !known {
			firsts[d.Version] = d
			if d.Op == "r" {
				v.SnapshotRecords++
			}
		}
		if !d.accepted {
			if !d.ended.IsZero() {
				v.Refused++
			}
			continue
		}
		if at, is := acceptedAt[d.Version]; !is || d.ended.Before(at) {
			acceptedAt[d.Version] = d.ended
		}
		if d.Version > kept.Version {
			kept = d.record
		}
	}
	return kept.After
}

// precedes is for two changes of one order.
func (c change) precedes(other change) bool {
	return c.revision < other.revision || c.revision == other.revision && !c.deleted && other.deleted
}

// judgeOverlaps takes one key's calls. No excuse covers two from one process.
func (v *feedVerdict) judgeOverlaps(calls []delivery, excuses []excuse) {
	var running []delivery
	for _, d := range calls {
		running = slices.DeleteFunc(running, func(e delivery) bool { return !e.ended.IsZero() && !e.ended.After(d.at) })
		for _, earlier := range running {
			if earlier.instance != d.instance && slices.ContainsFunc(excuses, func(e excuse) bool { return e.covers(earlier) || e.covers(d) }) {
				v.ExcusedOverlaps++
			} else {
				v.Overlaps.add("order %d from %s and %s at %s", d.change().id, earlier.instance, d.instance, d.at.Format(time.RFC3339Nano))
			}
		}
		running = append(running, d)
	}
}

func compareOrders(got, source []order) (wrong breach) {
	rest := map[int]order{}
	for _, row := range got {
		rest[row.ID] = row
	}
	for _, want := range source {
		if row, has := rest[want.ID]; !has {
			wrong.add("order %d is missing", want.ID)
		} else if row != want {
			wrong.add("order %d is %+v, not %+v", want.ID, row, want)
		}
		delete(rest, want.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(rest)) {
		wrong.add("order %d is not in the source", id)
	}
	return wrong
}
