package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/step"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// These bound an imported step, but for one entry. Whoever reads an entry reads its whole step.
const (
	importEntries = 256
	importBytes   = 256 << 10
)

// Importer fills a ledger that has no owner yet with entries that have their numbers and times.
// Each step takes the number of its last entry, so the ledger itself says how far an import has come.
type Importer struct {
	writer writer
	// stored has the ledger's numbers.
	stored machine.Numbers
	now    time.Time

	// open is the step that is not closed yet, and openBytes about its size.
	open      machine.Step
	openBytes int
	// statements are those of the closed steps that are not stored yet. numbers are the last one's.
	statements []string
	bytes      int
	numbers    machine.Numbers

	// commit is the one under way, which brings the ledger to committing. Meanwhile the next is put together.
	commit     errgroup.Group
	committing machine.Numbers
}

// Import begins or resumes the import of the named pipeline's entries.
func Import(ctx context.Context, db *sql.DB, name string) (*Importer, error) {
	l, err := Find(ctx, db, name, Source{})
	if err != nil {
		return nil, err
	}
	h, err := l.header(ctx)
	if err != nil {
		return nil, err
	}
	return &Importer{
		writer: writer{Ledger: l, skew: h.skew, hashed: h.topic.Partitions}, now: h.now,
		stored: h.numbers, committing: h.numbers, numbers: h.numbers,
	}, nil
}

// Through returns the Seq up to which the ledger has all entries.
func (i *Importer) Through() uint64 { return i.stored.Step }

// Add takes the next entry with its Ordinal, its payload, which may be pruned, and its answers. It may store it only later.
// Its errors are those of Flush.
func (i *Importer) Add(ctx context.Context, e *attempt.Entry, answers []machine.Kept) error {
	e.Revision = 1
	if !e.Pruned() {
		e.PayloadBytes = len(e.Body) + len(e.Fields)
	}
	i.openBytes += e.PayloadBytes + len(e.Transfer) + len(e.User) + len(e.Checked.GTIDs)
	for _, a := range answers {
		e.AnswerSteps = []uint64{0} // the step has no number yet
		i.openBytes += len(a.Body) + len(a.Cause)
	}
	i.open.Changes = append(i.open.Changes, machine.Change{Entry: e})
	i.open.Answers = append(i.open.Answers, answers...)
	if len(i.open.Changes) == importEntries || i.openBytes >= importBytes {
		i.closeStep()
	}
	if i.bytes < dbserver.StatementBytes/2 {
		return nil
	}
	return i.send(ctx)
}

func (i *Importer) closeStep() {
	s := i.open
	if len(s.Changes) == 0 {
		return
	}
	last := s.Changes[len(s.Changes)-1].Entry.Seq
	s.Numbers = machine.Numbers{Entry: max(i.numbers.Entry, last), Step: last}
	// Pruning comes to a step by its time, and so comes to this one as soon as any of its entries may be old enough.
	at := i.now
	for _, c := range s.Changes {
		e := c.Entry
		if e.Fields != nil {
			e.PayloadStep = last
		}
		if e.Pruned() {
			e.Fields = nil
		}
		if e.AnswerSteps != nil {
			e.AnswerSteps[0] = last
		}
		if e.ChangedAt.Before(at) {
			at = e.ChangedAt
		}
	}
	w := i.writer
	statements := append([]string{
		fmt.Sprintf("UPDATE pipelines SET %s WHERE id = %d AND last_step = %d", w.progress(s), w.pipeline, i.numbers.Step),
		matchedRows(1),
		"SET " + stepTime + " = " + timeLiteral(at),
	}, w.statements(s)...)
	i.bytes += i.openBytes / 4 // or a commit of bodies that compress well would take minutes
	for _, statement := range statements {
		i.bytes += len(statement)
	}
	i.statements = append(i.statements, statements...)
	i.numbers = s.Numbers
	i.open, i.openBytes = machine.Step{}, 0
}

// Flush stores all that was added. After an error the Importer is of no more use. step.ErrOutdated means that
// another has come further, as when the last commit of a process that was killed arrives late.
func (i *Importer) Flush(ctx context.Context) error {
	i.closeStep()
	if err := i.send(ctx); err != nil {
		return err
	}
	return i.await()
}

// send begins the commit of the closed steps, once the one before has ended.
func (i *Importer) send(ctx context.Context) error {
	if err := i.await(); err != nil || len(i.statements) == 0 {
		return err
	}
	statements := i.statements
	i.statements, i.bytes = nil, 0
	i.committing = i.numbers
	i.commit.Go(func() error {
		return dbserver.Transact(ctx, i.writer.db, statements, func(*dbserver.Answers) error { return nil })
	})
	return nil
}

func (i *Importer) await() error {
	err := i.commit.Wait()
	switch {
	case mysqlerr.Is(err, mysqlerr.Overflow):
		return step.ErrOutdated
	case err != nil:
		return fmt.Errorf("write to the ledger: %w", mysqlerr.WithoutValues(err))
	}
	i.stored = i.committing
	return nil
}
