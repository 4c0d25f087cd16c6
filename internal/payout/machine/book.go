package machine

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/sink"
)

// Book is some of the ledger's transfers and lanes, and the changes to them since the last step.
// A transfer must have been learned before anything is done to it.
type Book struct {
	rules   attempt.Rules
	numbers Numbers
	hashed  int
	// partitions are those whose numbers the book may use. With none, each entry takes a number of its own lane's partition.
	partitions []int

	histories map[string]attempt.History
	lanes     map[string]*lane
	// places counts those of all lanes.
	places int

	changes []Change
	changed map[*attempt.Entry]bool
	answers []Kept
	// settled has the destination of each doubt that was ended.
	settled []string
	// unled are the users whose lane may lack a head.
	unled []string
	// moved are the entries whose chore may have changed since the agenda last looked.
	moved []*attempt.Entry
}

// Change is an entry as a step leaves it, and as it was. Was is nil for a new one.
type Change struct{ Entry, Was *attempt.Entry }

// Numbers are the highest that entries and steps have had. Each partition has every so many, so that owners need not agree on them.
type Numbers struct {
	Entry, Step uint64
	// Partitions counts all that the ledger has.
	Partitions int
}

func (n *Numbers) catchUp(with Numbers) {
	n.Entry = max(n.Entry, with.Entry)
	n.Step = max(n.Step, with.Step)
}

// after returns the first number past last that belongs to one of the partitions, which are in order.
func (n *Numbers) after(last uint64, partitions []int) uint64 {
	stride := uint64(max(n.Partitions, 1))
	round, place := last/stride, int(last%stride)
	next, _ := slices.BinarySearch(partitions, place)
	if next == len(partitions) {
		round, next = round+1, 0
	}
	return round*stride + uint64(partitions[next]) + 1
}

// Home returns the partition whose owner runs a user's lane. It is 0 until the topic is pinned.
func Home(user string, hashed int) int { return sink.Partition([]byte(user), max(hashed, 1)) }

// NewBook returns one that knows nothing. hashed is the count of partitions that users are spread over.
func NewBook(rules attempt.Rules, recoveredAt time.Time, numbers Numbers, hashed int) *Book {
	rules.RecoveredAt = recoveredAt
	return &Book{
		rules: rules, numbers: numbers, hashed: hashed,
		histories: map[string]attempt.History{}, lanes: map[string]*lane{}, changed: map[*attempt.Entry]bool{},
	}
}

func (b *Book) partitionsFor(user string) []int {
	if b.partitions == nil {
		return []int{Home(user, b.hashed)}
	}
	return b.partitions
}

// History returns a transfer's entries.
func (b *Book) History(transfer string) attempt.History { return b.histories[transfer] }

func (b *Book) knows(transfer string) bool {
	_, known := b.histories[transfer]
	return known
}

// entry returns nil if the transfer is not known, or if the ledger has lost the entry.
func (b *Book) entry(ref attempt.Ref) *attempt.Entry { return b.histories[ref.Transfer].Entry(ref.Seq) }

// change runs a rule that may change the entries.
func (b *Book) change(rule func(), entries ...*attempt.Entry) {
	for _, e := range entries {
		if !b.changed[e] {
			b.changed[e] = true
			b.changes = append(b.changes, Change{e, new(*e)})
		}
	}
	inLane := slices.ContainsFunc(entries, (*attempt.Entry).InLane)
	rule()
	for _, e := range entries {
		if inLane && !e.InLane() && e.User != "" {
			b.unled = append(b.unled, e.User)
			b.handOn(e)
		}
	}
	b.moved = append(b.moved, entries...)
}

// add puts a new entry at the end of its history, and of its lane unless it has ended.
func (b *Book) add(e *attempt.Entry, now time.Time) {
	h := b.histories[e.Transfer]
	if len(h) > 0 {
		b.numbers.Entry = max(b.numbers.Entry, h[len(h)-1].Seq)
	}
	b.numbers.Entry = b.numbers.after(b.numbers.Entry, b.partitionsFor(e.User))
	e.Seq, e.Ordinal = b.numbers.Entry, len(h)
	e.Chore, e.DueAt = attempt.ChoreNone, now
	b.histories[e.Transfer] = append(h, e)
	b.changed[e] = true
	b.changes = append(b.changes, Change{Entry: e})
	if e.InLane() {
		b.join(e)
	}
}
