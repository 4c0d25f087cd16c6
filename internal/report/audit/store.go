package audit

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Store has a pipeline's rows of the short audit's own tables. No decision about a transfer reads them.
type Store struct {
	DB       *sql.DB
	Pipeline int
}

// mostWhy bounds the bytes of an error's text that are stored.
const mostWhy = 1000

// Audited is what the latest short audit found. It holds no id and no row value.
type Audited struct {
	// At is the database's time, or zero if there has been no short audit. Age is the time since.
	At  time.Time     `json:"-"`
	Age time.Duration `json:"-"`
	// Counts has each kind of discrepancy that a short audit looks for, also with 0. The kinds are a few fixed words.
	Counts map[string]int `json:"counts"`
	// Undecided counts the rows whose records may still be on their way, and Why says what kept it from telling.
	Undecided int    `json:"undecided"`
	Why       string `json:"why,omitempty"`
	// UndecidedFor is how long each short audit before it has had a Why too.
	UndecidedFor time.Duration `json:"undecided_for,omitempty"`
	// Partial means that it saw only a part of the table, so there may be more.
	Partial bool `json:"partial"`
}

// Total counts the discrepancies of all kinds.
func (a Audited) Total() (total int) {
	for _, count := range a.Counts {
		total += count
	}
	return total
}

// Latest returns the result of the latest short audit, or the zero value.
func (s Store) Latest(ctx context.Context) (a Audited, err error) {
	var (
		now    time.Time
		result []byte
	)
	err = s.DB.QueryRowContext(ctx, "SELECT audited_at, UTC_TIMESTAMP(6), result FROM audits WHERE pipeline = ?", s.Pipeline).Scan(&a.At, &now, &result)
	if errors.Is(err, sql.ErrNoRows) {
		return a, nil
	}
	if err == nil {
		a.Age, err = now.Sub(a.At), json.Unmarshal(result, &a)
	}
	if err != nil {
		return Audited{}, fmt.Errorf("read the latest short audit: %w", err)
	}
	return a, nil
}

// bookmark returns what save was last given, or nil.
func (s Store) bookmark(ctx context.Context) (bookmark []byte, err error) {
	err = s.DB.QueryRowContext(ctx, "SELECT bookmark FROM audits WHERE pipeline = ?", s.Pipeline).Scan(&bookmark)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return bookmark, err
}

// save stores a short audit's result as of now, and where the next one goes on.
func (s Store) save(ctx context.Context, a Audited, bookmark []byte) error {
	a.Why = a.Why[:min(len(a.Why), mostWhy)]
	result, err := json.Marshal(a)
	if err == nil {
		_, err = s.DB.ExecContext(ctx, "REPLACE INTO audits (pipeline, audited_at, result, bookmark) VALUES (?, UTC_TIMESTAMP(6), ?, ?)", s.Pipeline, result, bookmark)
	}
	return err
}
