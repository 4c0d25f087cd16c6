package source

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

const (
	// noDestination stands for a value that is NULL, empty or unreadable.
	noDestination       = "NULL"
	maxDestinationBytes = 255
)

var destinationKinds = []column.Kind{
	column.KindInteger, column.KindDecimal, column.KindBit, column.KindText, column.KindEnum, column.KindBinary, column.KindUUID,
}

// Destination returns what Row.Destination is for a value that a person typed.
func (t *Table) Destination(typed string) (string, error) {
	c := t.shapes.Latest().destination
	typed = strings.TrimRight(typed, " ")
	switch {
	case c == nil:
		return "", errors.New("transfers have no destination: name its column in source.columns.destination")
	case typed == "":
		return "", errors.New("the destination is empty: name one, or NULL for the transfers that have none")
	case typed == noDestination:
		return noDestination, nil
	}
	text, err := storedForm(c, typed)
	if err != nil && strings.EqualFold(typed, noDestination) {
		return noDestination, nil
	}
	if err != nil {
		return "", fmt.Errorf("%q cannot be a destination in %s: %w", typed, t, err)
	}
	return canonicalDestination(c, text), nil
}

// storedForm returns the text that a query gives for a typed value.
func storedForm(c *column.Column, typed string) (string, error) {
	if !slices.Contains(c.Labels, typed) {
		if i := slices.IndexFunc(c.Labels, func(label string) bool { return strings.EqualFold(label, typed) }); i >= 0 {
			typed = c.Labels[i]
		}
	}
	literal, err := c.Literal(typed)
	switch c.Kind() {
	case column.KindText, column.KindEnum:
		return typed, err
	case column.KindBinary, column.KindUUID:
		return strings.ToLower(typed), err
	default:
		return literal, err
	}
}

func (s *shape) destinationOf(raw []byte) string {
	if s.destination == nil {
		return ""
	}
	text, err := s.destination.AppendQueryText(nil, raw)
	if err != nil {
		return noDestination
	}
	return canonicalDestination(s.destination, string(text))
}

// canonicalDestination evens out case and trailing spaces by itself. The server's sort
// key, which tells users apart, would be no name that an operator can read or type.
func canonicalDestination(c *column.Column, text string) string {
	if c.Kind() == column.KindText && strings.HasSuffix(c.Collation, "_ci") {
		text = strings.ToUpper(text)
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxDestinationBytes)], "") // the cut may split a character
	return cmp.Or(strings.TrimRight(text, " "), noDestination)
}

// Destinations returns the destination of each of the ids that has a row, and none without
// such a column. It locks nothing, so it may be a moment behind: it is not for deciding on money.
func (t *Table) Destinations(ctx context.Context, ids []string) (map[string]string, error) {
	destinations := make(map[string]string, len(ids))
	if t.config.Destination == "" || len(ids) == 0 {
		return destinations, nil
	}
	tx, s, err := t.shapes.Begin(ctx, dbserver.AnyServer, sql.LevelDefault)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	for row, err := range t.rows(ctx, tx, s.brief, s.withIDs(ids)) {
		if err != nil {
			return nil, fmt.Errorf("read destinations from %s: %w", t, err)
		}
		destinations[row.ID] = row.Destination
	}
	return destinations, nil
}

// recentRows is how many of the rows with the highest ids CheckWindows looks at.
const recentRows = 50_000

// CheckWindows returns a finding for the first window whose destination no recent row has, since a misspelled one closes nothing.
// The destinations must be as the table spells them. An empty table gives no finding, and none holds a row value.
func (t *Table) CheckWindows(ctx context.Context, windows calendar.Calendar) (finding, err error) {
	if !slices.ContainsFunc(windows, func(w calendar.Window) bool { return w.Destination != "" }) {
		return nil, nil
	}
	recent, err := t.recentDestinations(ctx)
	unseen := slices.IndexFunc(windows, func(w calendar.Window) bool { return w.Destination != "" && !recent[w.Destination] })
	if err != nil || len(recent) == 0 || unseen < 0 {
		return nil, err
	}
	return fmt.Errorf("none of the latest rows of %s has executor.closed[%d].destination in %s, so that window may close nothing: "+
		"check its spelling against the destinations in binlane status", t, unseen, t.config.Destination), nil
}

func (t *Table) recentDestinations(ctx context.Context) (map[string]bool, error) {
	tx, s, err := t.shapes.Begin(ctx, dbserver.AnyServer, sql.LevelDefault)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	recent := map[string]bool{}
	if s.destination == nil {
		return recent, nil
	}
	note := func(rows *sql.Rows) error {
		var raw sql.RawBytes
		err := rows.Scan(&raw)
		recent[s.destinationOf(raw)] = true
		return err
	}
	// DISTINCT would go by the collation, which may take two destinations for one.
	return recent, dbserver.Each(ctx, tx, note, fmt.Sprintf("SELECT %s FROM %s ORDER BY %s DESC LIMIT %d",
		s.destination.Select(), s.byID, strings.Join(s.id.names(""), " DESC, "), recentRows))
}
