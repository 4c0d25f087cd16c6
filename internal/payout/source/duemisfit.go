package source

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// A value that is not of schedule.due_format is never due. This file keeps that from going unnoticed.
// NULL, an empty text and zero are an application's ways to say that there is no due time, and are no mistake.

const dueSampleRows = 1000

// usualDueFormats are those that a mistaken one is compared with.
var usualDueFormats = []string{"unix_seconds", "unix_millis", "%Y%m%d%H%i%s", "%Y%m%d%H%i", "%Y%m%d", "%Y-%m-%d %H:%i:%s", "%Y-%m-%d"}

// DueSample is what some rows show of a due column's format.
type DueSample struct {
	// Readable counts the values that are of the format, and Unreadable the booked rows with a value that is not.
	Readable, Unreadable int
	// Likely is another format that values have, if none is readable, or "".
	Likely string
}

// SampleDue reads the latest rows, and some that are booked. The configuration must fit the table, and have a DueFormat.
func SampleDue(ctx context.Context, v *dbserver.Survey, config Config) (sample DueSample, err error) {
	due := v.Column(config.Due)
	isBooked, err := inStatuses(v.Column(config.Status), config.Statuses[StatusBooked])
	if err != nil {
		return sample, err
	}
	latest, err := v.Latest(ctx, due, dueSampleRows)
	if err != nil {
		return sample, err
	}
	booked, err := v.Sample(ctx, due, isBooked+" AND "+config.Where.sql(), dueSampleRows)
	all := slices.Concat(latest, booked)
	count := func(f DueFormat, values []string) (readable, unreadable int) {
		for _, text := range values {
			if value := dueValue(due, text); !f.Parse(value, time.UTC).IsZero() {
				readable++
			} else if strings.Trim(value, "0-/:. ") != "" {
				unreadable++
			}
		}
		return readable, unreadable
	}
	sample.Readable, _ = count(config.DueFormat, all)
	_, sample.Unreadable = count(config.DueFormat, booked)
	most := 0
	for _, written := range usualDueFormats {
		other, _ := ParseDueFormat(written)
		if readable, _ := count(other, all); sample.Readable == 0 && readable > most {
			sample.Likely, most = written, readable
		}
	}
	return sample, err
}

// findUnreadable tells stuck of one booked row whose due time is not of the format. It reads through the
// index, and passes over no row that is booked for later. So a wrong value may be noticed only when it would be due.
func (t *Table) findUnreadable(ctx context.Context, l *Locked, due dueness, stuck func(error)) error {
	if due.unreadable == "" {
		return nil
	}
	ids, err := l.shape.wantedIDs(ctx, l.tx, l.shape.byDue, due.unreadable, " LIMIT 1")
	for _, id := range ids {
		stuck(fmt.Errorf("transfer %q is booked, but never falls due, since its %s is not a time as %s has it: correct the row, or schedule.due_format",
			id, l.shape.due.Name, t.config.DueFormat))
	}
	return err
}

// unreadable returns the SQL condition that a value is not of the format, among those that do not sort as a time after now.
func (f DueFormat) unreadable(c *column.Column, now time.Time) string {
	name := column.QuoteName(c.Name)
	first, last := f.bounds()
	return fmt.Sprintf("(%s AND NOT (%s >= %s AND %s) OR %[2]s > %[5]s)", between(c, "1", f.Format(now)), name, dueConstant(c, first), f.wellFormed(c), dueConstant(c, last))
}
