package cdc

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/binlane/binlane/cdc/internal/catalog"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/position"
)

// maxHistoryBytes bounds the earlier layouts in a checkpoint. The oldest go first.
const maxHistoryBytes = 256 << 10

// layouts is the document in a checkpoint's Layouts.
type layouts struct {
	// Catalog is as of the checkpoint's position.
	Catalog *catalog.Catalog `json:"catalog"`
	// History is in the order of learning. A span without an end lasts to the checkpoint's position.
	History []span `json:"history,omitempty"`

	encoded json.RawMessage // nil after a change
}

// span is a stretch of the log through which a table stayed the same.
type span struct {
	Table statement.Name     `json:"table"`
	From  position.Position  `json:"from"`
	To    *position.Position `json:"to,omitempty"`
	// Was is left out until the span ends, since the catalog has it.
	Was *catalog.Table `json:"was,omitempty"`
}

func decodeLayouts(document json.RawMessage) (known layouts, err error) {
	if err = json.Unmarshal(document, &known); err == nil && known.Catalog == nil {
		err = errors.New("they name no table")
	}
	if err != nil {
		return known, fmt.Errorf("the checkpoint's layouts are damaged: %w", err)
	}
	known.encoded = document
	return known, nil
}

func (l *layouts) encode() json.RawMessage {
	for l.encoded == nil {
		history, _ := json.Marshal(l.History) // neither can fail
		oldest := slices.IndexFunc(l.History, func(s span) bool { return s.To != nil })
		if len(history) > maxHistoryBytes && oldest >= 0 {
			l.History = slices.Delete(l.History, oldest, oldest+1)
		} else {
			l.encoded, _ = json.Marshal(l)
		}
	}
	return l.encoded
}

// advance takes the catalog that the log leads to between two places.
func (l *layouts) advance(next *catalog.Catalog, from, to position.Position) {
	for _, table := range next.Followed() {
		if next.Table(table) == l.Catalog.Table(table) {
			continue
		}
		l.end(table, from)
		if next.Table(table) != nil {
			l.History = append(l.History, span{Table: table, From: to})
		}
	}
	l.Catalog, l.encoded = next, nil
}

// learn notes what a table is at a place.
func (l *layouts) learn(table statement.Name, definition *catalog.Table, at position.Position) {
	next := l.Catalog.Clone()
	next.Set(table, definition)
	l.advance(next, at, at)
}

func (l *layouts) end(table statement.Name, at position.Position) {
	if open := slices.IndexFunc(l.History, func(s span) bool { return s.Table == table && s.To == nil }); open >= 0 {
		l.History[open].To, l.History[open].Was = &at, l.Catalog.Table(table)
	}
}

// recall returns what the history says that a table was at a place, or nil.
func (l *layouts) recall(table statement.Name, at position.Position) *catalog.Table {
	for _, s := range slices.Backward(l.History) {
		if s.Table == table && s.To != nil && at.Reached(s.From) && s.To.Reached(at) {
			return s.Was
		}
	}
	return nil
}

// next returns the first span of a table that begins after a place in the same log, or nil.
func (l *layouts) next(table statement.Name, at position.Position) (first *span) {
	for _, s := range l.History {
		if s.Table == table && s.To != nil && s.From.Server == at.Server && s.From.Reached(at) && (first == nil || first.From.Reached(s.From)) {
			first = &s
		}
	}
	return first
}

// pastOf returns all that a checkpoint knows as history alone, for use at any other place.
func pastOf(checkpoint position.Checkpoint) (layouts, error) {
	known, err := decodeLayouts(checkpoint.Layouts)
	if err == nil {
		known.advance(catalog.Unknown(known.Catalog.Followed()...), checkpoint.Position, checkpoint.Position)
	}
	return known, err
}

// Remember returns a checkpoint that also knows the layouts which an earlier one
// knew, so that a replay from it can read the log before it as it was.
func Remember(checkpoint, earlier position.Checkpoint) (position.Checkpoint, error) {
	known, err := decodeLayouts(checkpoint.Layouts)
	if err != nil {
		return checkpoint, err
	}
	past, err := pastOf(earlier)
	if err != nil {
		return checkpoint, nil //nolint:nilerr // damaged layouts must not keep a new checkpoint from replacing them
	}
	known.History = slices.DeleteFunc(known.History, func(s span) bool {
		return s.To != nil && slices.ContainsFunc(past.History, func(p span) bool { return p.Table == s.Table && p.From == s.From && p.To.Reached(*s.To) })
	})
	known.History, known.encoded = append(past.History, known.History...), nil
	checkpoint.Layouts = known.encode()
	return checkpoint, nil
}
