package source

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
)

// rememberedStatuses bounds the caches, should a status column hold free text.
const rememberedStatuses = 1024

var statusKeys = map[Status]string{
	StatusTrigger: "source.trigger", StatusBooked: "schedule.from",
	StatusClaimed: "writeback.claimed", StatusSucceeded: "writeback.succeeded", StatusRejected: "writeback.rejected",
	StatusFinalSucceeded: "source.final.succeeded", StatusFinalRejected: "source.final.rejected",
}

// mayShare has the parts that one status may play together, the earlier first.
var mayShare = map[[2]Status]bool{
	{StatusSucceeded, StatusRejected}: true, {StatusSucceeded, StatusFinalSucceeded}: true, {StatusRejected, StatusFinalRejected}: true,
}

// statusLiteral reads a status as a person writes it: an ENUM by label or by
// number, and a binary one as text.
func statusLiteral(c *column.Column, written string) (string, error) {
	if c.Kind() == column.KindBinary {
		written = hex.EncodeToString([]byte(written))
		if c.Type == "binary" {
			written += strings.Repeat("0", max(0, 2*c.Length-len(written)))
		}
	}
	return c.Literal(labelOf(c, written))
}

// labelOf returns the label that a number stands for, or else written.
func labelOf(c *column.Column, written string) string {
	if n, notNumber := strconv.Atoi(written); notNumber == nil && n >= 1 && n <= len(c.Labels) {
		if _, noLabel := c.Literal(written); noLabel != nil {
			return c.Labels[n-1]
		}
	}
	return written
}

// keepsStatuses refuses a change that gives a configured number to another label.
// Rows keep their labels, so cancelled ones might count as booked from then on.
func (t *Table) keepsStatuses(was, is *column.Column) error {
	labelled := func(c *column.Column) bool { return c.Kind() == column.KindEnum || c.Kind() == column.KindText }
	if !labelled(was) || !labelled(is) {
		return nil
	}
	for _, status := range slices.Sorted(maps.Keys(t.config.Statuses)) {
		for _, written := range t.config.Statuses[status] {
			if label := labelOf(was, written); !strings.EqualFold(label, labelOf(is, written)) {
				return fmt.Errorf("%s: %s no longer stands for %q in column %s: give each status by its label", statusKeys[status], written, label, is.Name)
			}
		}
	}
	return nil
}

// bindStatuses also refuses two statuses that are one to MySQL, though they are
// written differently. A rejected row that counts as booked would be sent without end.
func (t *Table) bindStatuses(ctx context.Context, s *shape) error {
	for _, status := range slices.Sorted(maps.Keys(t.config.Statuses)) {
		for _, written := range t.config.Statuses[status] {
			if err := t.bindStatus(ctx, s, status, written); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Table) bindStatus(ctx context.Context, s *shape, status Status, written string) error {
	literal, err := statusLiteral(s.status, written)
	if err != nil {
		return fmt.Errorf("%s: %q is not a value of %s's status column: %w", statusKeys[status], written, t, err)
	}
	for _, other := range slices.Sorted(maps.Keys(s.statuses)) {
		for _, bound := range s.statuses[other] {
			same, err := t.same(ctx, s.status, bound, literal)
			if err != nil {
				return err
			}
			if same && !mayShare[[2]Status{other, status}] {
				return fmt.Errorf("%s: to MySQL, %q is the same status as %s: use a different one", statusKeys[status], written, statusKeys[other])
			}
		}
	}
	s.statuses[status] = append(s.statuses[status], literal)
	return nil
}

// Is reports whether MySQL takes value, in its text form, for the status.
func (t *Table) Is(ctx context.Context, status Status, value string) (bool, error) {
	place, err := t.place(ctx, t.shapes.Latest().status, status, value)
	return place > 0, err
}

// SameTrigger reports whether MySQL takes two values, in their text form, for one and the same trigger status.
func (t *Table) SameTrigger(ctx context.Context, a, b string) (bool, error) {
	c := t.shapes.Latest().status
	first, err := t.place(ctx, c, StatusTrigger, a)
	if first == 0 || len(t.config.Statuses[StatusTrigger]) == 1 {
		return first > 0, err
	}
	second, err := t.place(ctx, c, StatusTrigger, b)
	return first == second, err
}

// place returns which of a status's values MySQL takes value for, counting from 1, or 0 for none.
func (t *Table) place(ctx context.Context, c *column.Column, status Status, value string) (int, error) {
	for i, written := range t.config.Statuses[status] {
		matches, err := t.matches(ctx, c, written, value)
		if err != nil {
			return 0, err
		}
		if matches {
			return i + 1, nil
		}
	}
	return 0, nil
}

func (t *Table) matches(ctx context.Context, c *column.Column, written, value string) (bool, error) {
	want, wantErr := statusLiteral(c, written)
	have, haveErr := c.Literal(value)
	if usable := wantErr == nil && haveErr == nil; usable {
		return t.same(ctx, c, want, have)
	}
	return false, nil
}

// same compares two literals as the column would.
func (t *Table) same(ctx context.Context, c *column.Column, want, have string) (bool, error) {
	if want == have || c.Kind() != column.KindText {
		return want == have, nil
	}
	// Only the server knows what its collation makes of case, accents and trailing spaces.
	pair := [2]string{want, have}
	t.mu.Lock()
	equal, known := t.equal[pair]
	t.mu.Unlock()
	if known {
		return equal, nil
	}
	if err := t.db.QueryRowContext(ctx, "SELECT "+want+" = "+have).Scan(&equal); err != nil {
		return false, fmt.Errorf("compare two statuses: %w", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.equal) >= rememberedStatuses {
		clear(t.equal)
	}
	t.equal[pair] = equal
	return equal, nil
}

// TriggerTest returns a quick transfer.Rule.WhichTrigger for statuses from the binlog, each in the
// column that it was logged with. It is for one goroutine.
func (t *Table) TriggerTest(ctx context.Context) func(*column.Column, []byte) (int, error) {
	var knownFor *column.Column
	known := map[string]int{}
	return func(c *column.Column, value []byte) (int, error) {
		if c != knownFor {
			t.reviewAt.Store(&time.Time{}) // the log shows a new layout
		}
		if c != knownFor || len(known) >= rememberedStatuses {
			knownFor = c
			clear(known)
		}
		which, ok := known[string(value)]
		if ok {
			return which, nil
		}
		which, err := t.place(ctx, c, StatusTrigger, string(value))
		if err == nil {
			known[string(value)] = which
		}
		return which, err
	}
}

// has returns the SQL condition that a row is in one of the statuses.
func (s *shape) has(statuses ...Status) string {
	var literals constants
	for _, status := range statuses {
		literals = append(literals, s.statuses[status]...)
	}
	return table.OneOf([]string{column.QuoteName(s.status.Name)}, literals)
}

// CountInStatus counts the rows in any of the statuses that meet a condition, up to limit. It takes no locks.
func CountInStatus(ctx context.Context, v *dbserver.Survey, c *column.Column, statuses []string, where Where, limit int) (int, error) {
	condition, err := inStatuses(c, statuses)
	if err != nil {
		return 0, err
	}
	return v.Count(ctx, condition+" AND "+where.sql(), limit)
}

// inStatuses is has for statuses as a configuration writes them.
func inStatuses(c *column.Column, statuses []string) (string, error) {
	var literals constants
	for _, status := range statuses {
		literal, err := statusLiteral(c, status)
		if err != nil {
			return "", err
		}
		literals = append(literals, literal)
	}
	return table.OneOf([]string{column.QuoteName(c.Name)}, literals), nil
}
