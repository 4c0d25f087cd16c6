package source

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
)

// formattedKinds can hold the values of a DueFormat.
var formattedKinds = []column.Kind{column.KindInteger, column.KindDecimal, column.KindText}

// checkDue refuses a column that cannot hold due times as they are configured.
func (t *Table) checkDue(c *column.Column) error {
	if c == nil {
		return nil
	}
	format, kind := t.config.DueFormat, strings.ToUpper(c.Type)
	switch {
	case isTime(c) && !format.IsZero():
		return fmt.Errorf("schedule.due_format: column %s is a %s, which needs no format: remove this key", c.Name, kind)
	case !isTime(c) && !slices.Contains(formattedKinds, c.Kind()):
		return fmt.Errorf("schedule.due: column %s is a %s, which cannot serve for this: name another column", c.Name, kind)
	case !isTime(c) && format.IsZero():
		return fmt.Errorf("schedule.due: column %s is a %s: name a DATETIME, a TIMESTAMP or a DATE, or set schedule.due_format to unix_seconds, unix_millis or a pattern such as %s",
			c.Name, kind, patternExample)
	case !isTime(c) && !format.fits(c):
		return fmt.Errorf("schedule.due_format: column %s is a %s that cannot hold a time as %s has it, such as %s: give the format that the application writes",
			c.Name, kind, format, format.Format(sampleTime))
	case c.Kind() != column.KindTimestamp && format.NeedsZone() && t.config.Zone == nil:
		return fmt.Errorf("schedule.time_zone: column %s is a %s, which has no zone: set the one that the application writes it in, such as Asia/Seoul", c.Name, kind)
	}
	return nil
}

var sampleTime = time.Date(2027, 12, 31, 23, 59, 58, 0, time.UTC)

// fits reports whether a column can hold the format's values. A number must be all digits.
func (f DueFormat) fits(c *column.Column) bool {
	sample := f.Format(sampleTime)
	_, err := c.Literal(sample)
	return err == nil && (isText(c) || strings.Trim(sample, "0123456789") == "")
}

// dueTime is zero for a value that is no time.
func (t *Table) dueTime(s *shape, raw []byte) time.Time {
	if raw == nil {
		return time.Time{}
	}
	text, _ := s.due.AppendQueryText(nil, raw)
	layout, zone := time.DateTime, t.config.Zone
	switch s.due.Kind() {
	case column.KindDateTime:
	case column.KindDate:
		layout = time.DateOnly
	case column.KindTimestamp:
		layout, zone = time.RFC3339, time.UTC
	default:
		return t.config.DueFormat.Parse(dueValue(s.due, string(text)), zone)
	}
	due, _ := time.ParseInLocation(layout, string(text), zone) // a zero date is no time
	return due
}

// dueValue drops what no format counts: spaces at the end of a text, and a DECIMAL's fraction.
func dueValue(c *column.Column, text string) string {
	if isText(c) {
		return strings.TrimRight(text, " ")
	}
	whole, _, _ := strings.Cut(text, ".")
	return whole
}

// dueness is SQL conditions on booked rows.
type dueness struct {
	// due is never true of a value that is no time.
	due string
	// unreadable is "" without a DueFormat.
	unreadable string
}

// dueNow goes by the server's clock, so that all instances agree.
func (t *Table) dueNow(ctx context.Context, l *Locked) (dueness, error) {
	s, name := l.shape, column.QuoteName(l.shape.due.Name)
	booked := s.has(StatusBooked) + " AND "
	if s.due.Kind() == column.KindTimestamp {
		// The first comparison can use an index, but is in the session's zone. Just after
		// its clocks went back it has to reach past the repeated time. The second is exact.
		const latest = "GREATEST(NOW(6), FROM_UNIXTIME(UNIX_TIMESTAMP() - 3 * 3600) + INTERVAL 3 HOUR)"
		return dueness{due: booked + fmt.Sprintf("%[1]s <= %[2]s AND UNIX_TIMESTAMP(%[1]s) BETWEEN 1 AND @@timestamp", name, latest)}, nil
	}
	var micros int64
	if err := l.tx.QueryRowContext(ctx, "SELECT "+serverNow).Scan(&micros); err != nil {
		return dueness{}, err
	}
	now := time.UnixMicro(micros)
	if t.config.Zone != nil {
		now = now.In(t.config.Zone)
	}
	format := t.config.DueFormat
	if format.IsZero() {
		return dueness{due: booked + name + " BETWEEN TIMESTAMP '1000-01-01 00:00:00' AND TIMESTAMP '" + now.Format(time.DateTime+".000000") + "'"}, nil
	}
	first, _ := format.bounds()
	return dueness{
		due:        booked + between(s.due, first, format.Format(now)) + " AND " + format.wellFormed(s.due),
		unreadable: booked + format.unreadable(s.due, now),
	}, nil
}

// between takes two values of a format that fits the column. Text is compared with text, or no index would serve.
func between(c *column.Column, low, high string) string {
	return column.QuoteName(c.Name) + " BETWEEN " + dueConstant(c, low) + " AND " + dueConstant(c, high)
}

// dueConstant may be past the range of a number column, as 2038 is for an INT.
func dueConstant(c *column.Column, value string) string {
	if isText(c) {
		return table.Collated(c, value)
	}
	return value
}

// wellFormed returns the SQL condition that Parse takes a value which lies within the bounds. It is never NULL.
// The value must come back from a round trip, since STR_TO_DATE also takes a short one, trailing text and the 31st of February.
func (f DueFormat) wellFormed(c *column.Column) string {
	value := "RTRIM(CONVERT(" + column.QuoteName(c.Name) + " USING utf8mb4))"
	if !isText(c) {
		value = "CONVERT(FLOOR(" + column.QuoteName(c.Name) + ") + 0 USING utf8mb4)"
	}
	first, _ := f.bounds()
	again := fmt.Sprintf("LPAD(CAST(%s AS UNSIGNED), %d, ' ')", value, len(first))
	if f.unit == 0 {
		again = fmt.Sprintf("DATE_FORMAT(STR_TO_DATE(%[1]s, %[2]s) + INTERVAL 0 DAY, %[2]s)", value, table.Text(f.pattern))
	}
	return "(CAST(" + value + " AS BINARY) = CAST(CONVERT(" + again + " USING utf8mb4) AS BINARY)) IS TRUE"
}
