package attempt_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

func TestAfterDDLRemovedRowsAnySignOfAnotherRowCounts(t *testing.T) {
	rules := attempt.Rules{OtherTerms: func(sent, now []byte) bool { return !bytes.Equal(sent, now) }}
	paid := &attempt.Entry{Seq: 1, State: transfer.StateSucceeded}
	emptied := attempt.Removals{Emptied: attempt.Move{Kind: transfer.KindBinlog, At: time.Unix(1, 0), Start: position.Position{File: "binlog.000001", Offset: 4}}}
	for name, c := range map[string]struct {
		history attempt.History
		row     attempt.Row
		want    bool
	}{
		"no sign":      {attempt.History{paid}, attempt.Row{}, false},
		"a later move": {attempt.History{paid, {Seq: 2, State: transfer.StateWaiting}}, attempt.Row{}, true},
		"another user": {attempt.History{paid}, attempt.Row{ChangedUser: true}, true},
		"other fields": {attempt.History{paid}, attempt.Row{Fields: []byte(`{"amount":2}`)}, true},
	} {
		c.row.Removals = emptied
		if got := rules.Replaced(paid, c.history, c.row); got != c.want {
			t.Errorf("%s: replaced is %t", name, got)
		}
	}
}
