package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
)

// withLedger lends the pipeline's. Its writes are unlogged, or the relay of every other scene would read them.
func (s *scene) withLedger(work func(*ledger.Ledger)) {
	s.t.Helper()
	db, err := sql.Open("mysql", s.mysql.DSN()+s.sql("{name}_state?multiStatements=true&parseTime=true&sql_log_bin=0"))
	must(s.t, err)
	defer db.Close()
	l, err := ledger.Find(s.t.Context(), db, s.name, ledger.Source{})
	must(s.t, err)
	work(l)
}

func column[T any](s *scene, query string) (values []T) {
	s.t.Helper()
	rows, err := s.db.Query(s.sql(query))
	must(s.t, err)
	defer rows.Close()
	for rows.Next() {
		var value T
		must(s.t, rows.Scan(&value))
		values = append(values, value)
	}
	must(s.t, rows.Err())
	return values
}

// entries returns, with their fields, all those of each transfer that has one whose row meets the condition.
func (s *scene) entries(condition string) (entries []*attempt.Entry) {
	s.t.Helper()
	transfers := column[string](s, "SELECT DISTINCT transfer_id FROM {name}_state.entries WHERE "+condition)
	s.withLedger(func(l *ledger.Ledger) {
		histories, err := l.HistoriesWithFields(s.t.Context(), transfers...)
		must(s.t, err)
		entries = slices.Concat(slices.Collect(maps.Values(histories))...)
	})
	return entries
}

// partitionsOf returns, in order, those that the entries' records came through.
func partitionsOf(entries []*attempt.Entry) (partitions []int) {
	for _, e := range entries {
		partitions = append(partitions, e.Partition)
	}
	slices.Sort(partitions)
	return slices.Compact(partitions)
}

// forge commits changes that no rule has made. No process may be running.
func (s *scene) forge(changes []machine.Change) {
	s.t.Helper()
	s.withLedger(func(l *ledger.Ledger) {
		owner, err := l.Take(s.t.Context(), []int{0})
		must(s.t, err)
		standing, err := owner.Recall(s.t.Context())
		must(s.t, err)
		step := machine.Step{Numbers: standing.Numbers, Fence: standing.Fence}
		for step.Changes = range slices.Chunk(changes, 500) {
			step.Numbers.Step++
			for _, c := range step.Changes {
				c.Entry.Revision++
				if c.Was == nil {
					step.Numbers.Entry++
					c.Entry.Seq = step.Numbers.Entry
				}
				if c.Was == nil && c.Entry.PayloadStep != 0 {
					c.Entry.PayloadStep = step.Numbers.Step
				}
			}
			receipt, err := owner.Commit(s.t.Context(), step)
			must(s.t, err)
			step.Fence = receipt.Fence
		}
	})
}

// alter changes the entries that a condition finds. No process may be running.
func (s *scene) alter(condition string, change func(*attempt.Entry)) {
	s.t.Helper()
	var changes []machine.Change
	for _, e := range s.entries(condition) {
		changes = append(changes, machine.Change{Entry: e, Was: new(*e)})
		change(e)
	}
	s.forge(changes)
}

// multiply copies the ledger's only entry until there are count, each with a transfer and a user of its
// number. change, unless nil, gets each copy. No process may be running.
func (s *scene) multiply(count int, change func(number int, e *attempt.Entry)) {
	s.t.Helper()
	only := s.entries("TRUE")[0]
	var changes []machine.Change
	for number := 2; number <= count; number++ {
		e := *only
		e.Transfer, e.User = strconv.Itoa(number), strconv.Itoa(number)
		if change != nil {
			change(number, &e)
		}
		changes = append(changes, machine.Change{Entry: &e})
	}
	s.forge(changes)
}

// wholeState returns every value of every table in the state schema, with each zstd frame opened.
func (s *scene) wholeState() string {
	s.t.Helper()
	frames, err := zstd.NewReader(nil)
	must(s.t, err)
	defer frames.Close()
	var all strings.Builder
	const queries = "SELECT CONCAT('SELECT `', column_name, '` FROM {name}_state.`', table_name, '`') FROM information_schema.columns WHERE table_schema = '{name}_state'"
	for _, query := range column[string](s, queries) {
		for _, value := range column[[]byte](s, query) {
			if bytes.HasPrefix(value, []byte("\x28\xb5\x2f\xfd")) {
				value, err = frames.DecodeAll(value, nil)
				must(s.t, err)
			}
			fmt.Fprintf(&all, "%s\n", value)
		}
	}
	return all.String()
}
