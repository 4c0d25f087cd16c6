package ledger_test

import (
	"encoding/hex"
	"errors"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/step"
	"github.com/binlane/binlane/transfer"
)

// readAll returns the errors of each kind of reader of the journal.
func (in *instance) readAll(id string) error {
	_, storyErr := in.Story(in.ctx(), id)
	_, listErr := in.List(in.ctx(), ledger.Filter{}, ledger.Page{Limit: 9})
	_, _, pruneErr := in.Prune(in.ctx(), 0)
	return errors.Join(storyErr, listErr, pruneErr)
}

func (in *instance) column(name string) []byte {
	return got(hex.DecodeString(in.stored("journal", "HEX("+name+")")))
}

func TestADamagedStepIsAnErrorAndLeadsToNoCall(t *testing.T) {
	for name, damage := range map[string]string{
		"cut short":      "entries = LEFT(entries, LENGTH(entries) - 1)",
		"a byte changed": "entries = CONCAT(LEFT(entries, 19), CHAR(ASCII(MID(entries, 20)) ^ 1), MID(entries, 21))",
		"no frame":       "entries = 'entries'",
		"emptied":        "entries = ''",
		"missing":        "step = step + 100",
	} {
		t.Run(name, func(t *testing.T) {
			in := start(t)
			in.pay(moves("a1")...)
			in.update("journal", damage, "TRUE")
			_, err := in.Histories(in.ctx(), "a1")
			wantError(t, err, "step 2 of the ledger is damaged")
			in.deliver(arrival("a1", "a", "a replay"))
			wantError(t, in.step(), "binlane recover")
			equal(t, "the calls", in.calls, nil)
		})
	}
}

// The frame's checksum would catch these, so the records are changed inside a sound one.
func TestRecordsThatMakeNoSenseAreAnErrorAndNoPanic(t *testing.T) {
	in := start(t)
	in.deliver(moves("a1")...)
	in.claim("a1")
	packer, unpacker := got(zstd.NewWriter(nil)), got(zstd.NewReader(nil))
	defer unpacker.Close()
	sound := map[string][]byte{"entries": in.column("entries"), "details": in.column("details")}
	for name, column := range sound {
		records := got(unpacker.DecodeAll(column, nil))
		read := func(changed []byte) error {
			in.update("journal", "entries = ?, details = ?, "+name+" = ?", "TRUE", sound["entries"], sound["details"], packer.EncodeAll(changed, nil))
			return in.readAll("a1")
		}
		wantError(t, read(records[:len(records)-1]), "is damaged")
		for i := range records {
			for _, with := range [][]byte{{1}, {0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f}} { // -1, and a number that no memory holds
				changed := slices.Clone(records)
				copy(changed[i:], with)
				if err := read(changed); err != nil {
					wantError(t, err, "is damaged")
				}
			}
		}
	}
}

func TestAnImportResumesAndLeavesEntriesThatRun(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		add := func(i *ledger.Importer, seq uint64, id string, chore attempt.Chore) error {
			at := now()
			e := &attempt.Entry{Seq: seq, Transfer: id, User: "a", State: transfer.StateWaiting, Chore: chore, DueAt: at}
			e.EnteredAt, e.StateAt, e.ChangedAt = at, at, at
			return errors.Join(i.Add(in.ctx(), e, nil), i.Flush(in.ctx()))
		}
		first, late := got(ledger.Import(in.ctx(), in.db, in.rules.Name)), got(ledger.Import(in.ctx(), in.db, in.rules.Name))
		must(t, add(first, 5, "a1", attempt.ChoreCall))
		equal(t, "another import is outdated", errors.Is(add(late, 5, "a1", attempt.ChoreCall), step.ErrOutdated), true)
		resumed := got(ledger.Import(in.ctx(), in.db, in.rules.Name))
		equal(t, "how far it has come", resumed.Through(), 5)
		must(t, add(resumed, 8, "a2", attempt.ChoreNone))
		in.enter("a3")
		for _, id := range []string{"a1", "a2", "a3"} {
			in.answer(transfer.OutcomeSucceeded, in.claim(id)...)
		}
		in.wantCounted("an import")
	})
}
