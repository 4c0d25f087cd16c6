package topic

import (
	"context"
	"errors"
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/sink"
)

// Mark is the topic's end at one moment.
type Mark struct {
	// Pinned is the ledger's topic just before that moment.
	Pinned ledger.Topic
	Ends   []int64
}

// Mark also tests that the topic can be reached. It fails with ErrReplaced if the topic is not the pinned one.
func (t *Topic) Mark(ctx context.Context) (m Mark, err error) {
	if m.Pinned, err = t.pinned(ctx); err != nil {
		return m, err
	}
	if m.Ends, err = t.Ends(ctx, len(m.Pinned.Offsets)); err != nil {
		return m, err
	}
	return m, t.Verify(ctx, m.Pinned.ID, 0)
}

func (t *Topic) pinned(ctx context.Context) (ledger.Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	return t.book.Topic(ctx)
}

// Unread counts the records from before the mark that the ledger lacked then.
func (m Mark) Unread() (records int64) {
	for partition, end := range m.Ends {
		records += max(0, end-m.Pinned.Offsets[partition])
	}
	return records
}

var errLost = errors.New("the topic or the ledger has lost records meanwhile")

// Unread counts the records from before a mark that the ledger lacks now. It also returns the pinned topic.
func (t *Topic) Unread(ctx context.Context, m Mark) (records int64, now ledger.Topic, err error) {
	if now, err = t.pinned(ctx); err != nil {
		return 0, now, err
	}
	if now.ID != m.Pinned.ID || len(now.Offsets) < len(m.Ends) {
		return 0, now, errLost
	}
	return Mark{now, m.Ends}.Unread(), now, nil
}

// AwaitLanes returns once the ledger has every record of the lanes that is on the topic now.
// Those from before a repartition are there already, so only the lanes' present partitions count.
func (t *Topic) AwaitLanes(ctx context.Context, lanes []string) error {
	whole, err := t.Mark(ctx)
	if err != nil {
		return err
	}
	m := Mark{whole.Pinned, make([]int64, len(whole.Ends))}
	for _, lane := range lanes {
		partition := sink.Partition([]byte(lane), m.Pinned.Partitions)
		if m.Ends[partition] = whole.Ends[partition]; m.Ends[partition] < m.Pinned.Offsets[partition] {
			return errLost
		}
	}
	for unread := m.Unread(); unread > 0 && err == nil; {
		time.Sleep(10 * time.Millisecond)
		unread, _, err = t.Unread(ctx, m)
	}
	return err
}
