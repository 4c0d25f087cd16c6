package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
)

// A feed goes on in its epoch only if the state and the source both have the history that it published.
// The topic tells that history, since no restore of MySQL reaches it.

// leastTransactionBytes is less than any transaction takes in the binlog, and more than the event that closes a file.
const leastTransactionBytes = 64

// errDropped goes with the gap at which the table was dropped, as loading a dump begins by doing.
var errDropped = errors.New("the table was dropped")

// noticeRestore holds the state and the source to the topic's last records. It must come before anything is published.
func (f *feed) noticeRestore(ctx context.Context, runner *route.Runner) error {
	w, err := f.readWitness(ctx, runner.Topic())
	if errors.Is(err, kafka.TopicAuthorizationFailed) {
		runner.Block(route.PartNotice, fmt.Errorf("the feed may not read topic %s, so a restore may go unnoticed: give it the ACLs that binlane check prints", f.Topic), "")
		return nil
	} else if err != nil {
		return fmt.Errorf("read the feed's last records: %w", err)
	}
	runner.Block(route.PartNotice, nil, "")
	note := runner.Note()
	if w.turn > note.Turn || w.epoch > note.Epoch {
		runner.Restored(ctx, w.epoch, w.turn, "the topic has records that the state knows nothing of")
		return nil
	}
	if w.epoch < note.Epoch || note.Basis == "" {
		return nil
	}
	// Records may be ahead of the saved position. That itself is judged by reading on from it.
	published := placeOf(w, note)
	if runner.Position().Reached(published) {
		return nil
	}
	lacks, err := runner.SourceLacks(ctx, published)
	if lacks && err == nil {
		runner.Restored(ctx, w.epoch, w.turn, "the topic has records from a part of the binlog that the source lacks")
	}
	return err
}

// placeOf returns a place that the source had passed when the witness was published in the note's epoch.
func placeOf(w witness, note route.Note) position.Position {
	at := w.at
	at.Server, _, _ = strings.Cut(note.Basis, " ")
	if w.op != OpRead {
		at.Offset += leastTransactionBytes
	}
	if at.File == note.TurnAt.File {
		at.FileCreated = note.TurnAt.FileCreated
	}
	return at
}

// judgeEnd takes what ended the reading. A gap needs no operator if the source no longer has the history that was read.
func judgeEnd(ctx context.Context, runner *route.Runner, end error) error {
	gap, atGap := errors.AsType[*cdc.Gap](end)
	if !atGap {
		return end
	}
	var err error
	restored := gap.Cause == cdc.CauseServer || errors.Is(end, errDropped)
	if !restored {
		restored, err = runner.SourceLacks(ctx, gap.At)
	}
	if restored && err == nil {
		runner.Restored(ctx, 0, 0, gap.Detail)
	}
	return cmp.Or(err, end)
}
