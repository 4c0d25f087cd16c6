// Package upgrade converts the ledgers that the release 42b3e96 wrote, which had a wide row for each entry.
// Package state sets their tables aside before, and drops them afterwards.
//
// Invariants:
//   - The old tables are only read. Each commit takes the next entries of one pipeline whole, and says how far it has come.
//   - An entry keeps its number and all of its times, so that lanes keep their order and a period's export its bytes.
//   - A pipeline keeps its count of writes, so that Kafka's witness still notices a restore from before the upgrade.
//   - Memory holds two commits, whatever the ledger's size.
package upgrade

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/step"
	"github.com/binlane/binlane/internal/platform/state"
)

// window is how many entries one query reads, so that none keeps the server from purging for long.
const window = 20_000

// Progress counts the entries of all pipelines that share the state. It goes by their numbers, so those that were deleted by hand count too.
type Progress struct{ Done, Total uint64 }

// Run upgrades db's database if the release 42b3e96 wrote it, and otherwise does nothing. It reports at its start and after each commit.
func Run(ctx context.Context, db *sql.DB, report func(Progress)) error {
	return state.Upgrade(ctx, db, func(ctx context.Context) error {
		for {
			if err := convert(ctx, db, report); !errors.Is(err, step.ErrOutdated) {
				return err
			}
		}
	})
}

func convert(ctx context.Context, db *sql.DB, report func(Progress)) error {
	pipelines, err := readPipelines(ctx, db)
	if err != nil {
		return err
	}
	if err := carryPipelines(ctx, db, pipelines); err != nil {
		return err
	}
	for _, p := range pipelines {
		if p.importer, err = ledger.Import(ctx, db, p.name); err != nil {
			return err
		}
	}
	tell := func() { report(progressOf(pipelines)) }
	tell()
	for _, p := range pipelines {
		for after := p.importer.Through(); after < p.lastSeq; after += window {
			if err := p.carryEntries(ctx, db, after, tell); err != nil {
				return fmt.Errorf("convert the ledger of %q: %w", p.name, err)
			}
		}
	}
	return nil
}

func progressOf(pipelines []*pipeline) (all Progress) {
	for _, p := range pipelines {
		all.Done += p.importer.Through()
		all.Total += p.lastSeq
	}
	return all
}

// carryEntries stores one window. It takes the rows from the server one by one, as it needs them.
func (p *pipeline) carryEntries(ctx context.Context, db *sql.DB, after uint64, tell func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()                                                                 // which closes both queries, and unlike Close does not read the rest of their rows
	entries, err := db.QueryContext(ctx, selectEntries, p.id, after, after+window) //nolint:sqlclosecheck // see cancel
	if err != nil {
		return err
	}
	answers, err := readAnswers(ctx, db, p.id, after, after+window)
	if err != nil {
		return err
	}
	for entries.Next() {
		e, err := scanEntry(entries)
		if err != nil {
			return err
		}
		kept, err := answers.of(e.Ref())
		if err != nil {
			return err
		}
		through := p.importer.Through()
		if err := p.importer.Add(ctx, e, kept); err != nil {
			return err
		}
		if p.importer.Through() > through {
			tell()
		}
	}
	if err := entries.Err(); err != nil {
		return err
	}
	if err := p.importer.Flush(ctx); err != nil {
		return err
	}
	tell()
	return nil
}
