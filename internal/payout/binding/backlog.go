package binding

import (
	"context"
	"errors"
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/sink"
)

// Backlog is what lay between the ledger's offsets and the topic's ends at one moment.
type Backlog struct {
	// Pinned is the ledger's topic just before that moment.
	Pinned ledger.Topic
	Ends   []int64
}

// Backlog also tests that the topic can be reached. It fails with topic.ErrReplaced if the topic is not the pinned one.
func (t *Topic) Backlog(ctx context.Context) (b Backlog, err error) {
	if b.Pinned, err = t.pinned(ctx); err != nil {
		return b, err
	}
	if b.Ends, err = t.Ends(ctx, len(b.Pinned.Offsets)); err != nil {
		return b, err
	}
	return b, t.Verify(ctx, b.Pinned.ID, 0)
}

func (t *Topic) pinned(ctx context.Context) (ledger.Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	return t.ledger.Topic(ctx)
}

// Unread counts the backlog's records.
func (b Backlog) Unread() (records int64) {
	for partition, end := range b.Ends {
		records += max(0, end-b.Pinned.Offsets[partition])
	}
	return records
}

var errLost = errors.New("the topic or the ledger has lost records meanwhile")

// Unread counts the records of a backlog that the ledger lacks now. It also returns the pinned topic.
func (t *Topic) Unread(ctx context.Context, b Backlog) (records int64, now ledger.Topic, err error) {
	if now, err = t.pinned(ctx); err != nil {
		return 0, now, err
	}
	if now.ID != b.Pinned.ID || len(now.Offsets) < len(b.Ends) {
		return 0, now, errLost
	}
	return Backlog{now, b.Ends}.Unread(), now, nil
}

// AwaitLanes returns once the ledger has every record of the lanes that is on the topic now.
// Those from before a repartition are there already, so only the lanes' present partitions count.
func (t *Topic) AwaitLanes(ctx context.Context, lanes []string) error {
	whole, err := t.Backlog(ctx)
	if err != nil {
		return err
	}
	b := Backlog{whole.Pinned, make([]int64, len(whole.Ends))}
	for _, lane := range lanes {
		partition := sink.Partition([]byte(lane), b.Pinned.Partitions)
		b.Ends[partition] = whole.Ends[partition]
		if b.Ends[partition] < b.Pinned.Offsets[partition] {
			return errLost
		}
	}
	for unread := b.Unread(); unread > 0 && err == nil; {
		time.Sleep(10 * time.Millisecond)
		unread, _, err = t.Unread(ctx, b)
	}
	return err
}
