package source

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/template"
)

// compactTime is the length of YYYYMMDDhhmmss, which is the only way for a time to fit a CHAR(14).
const compactTime = 14

// valueWithNow leaves the time to the server. A sample of the same length shows whether it fits.
func (t *Table) valueWithNow(g target, v template.Values) (string, error) {
	c := g.column
	p, sole := g.Value.Sole()
	if sole && p.Filter == "" {
		if value, isTime := t.nowAsTime(c); isTime {
			return value, nil
		}
	}
	sample, pending := "", g.Value.Literals[0]
	var texts, times []string // each time follows its text
	for i, p := range g.Value.Placeholders {
		if p.Kind != template.Now {
			text, err := v.Text(p)
			if err != nil {
				return "", err
			}
			pending += text + g.Value.Literals[i+1]
			continue
		}
		like, sql := t.nowAsText(p.Filter)
		sample += pending + like
		texts = append(texts, pending)
		times = append(times, sql)
		pending = g.Value.Literals[i+1]
	}
	if _, err := t.constant(g, sample+pending); err != nil {
		return "", err
	}
	return joinTimes(c, append(texts, pending), times)
}

// joinTimes returns SQL for texts with the times between them. Only a column of text or bytes has any text.
func joinTimes(c *column.Column, texts, times []string) (string, error) {
	roomy := column.Column{Name: c.Name, Type: "longtext", Charset: "utf8mb4", Collation: "utf8mb4_bin"}
	switch c.Kind() {
	case column.KindText: // MySQL 9 garbles a CONCAT of other text when it converts the whole
		roomy.Charset, roomy.Collation = c.Charset, c.Collation
	case column.KindBinary, column.KindJSON:
	default:
		return times[0], nil
	}
	var pieces []string
	for i, text := range texts {
		literal, err := roomy.Literal(text)
		if err != nil {
			return "", err
		}
		pieces = append(pieces, literal)
		if i < len(times) {
			pieces = append(pieces, inCharsetOf(&roomy, times[i]))
		}
	}
	return "CONCAT(" + strings.Join(pieces, ", ") + ")", nil
}

// nowAsText returns a sample of the time's text, and its SQL.
func (t *Table) nowAsText(filter template.Filter) (sample, sql string) {
	switch filter {
	case template.UnixSeconds:
		return strconv.FormatInt(time.Now().Unix(), 10), serverNow + " DIV 1000000"
	case template.UnixMillis:
		return strconv.FormatInt(time.Now().UnixMilli(), 10), serverNow + " DIV 1000"
	}
	return time.Now().Format(time.DateTime), t.localNow(0)
}

// nowAsTime asks for no more digits than the column has, since the server would round them up into the future.
func (t *Table) nowAsTime(c *column.Column) (value string, isTime bool) {
	switch kind := c.Kind(); {
	case kind == column.KindTimestamp:
		return fmt.Sprintf("NOW(%d)", c.Scale), true // it is an instant, whatever the zone
	case kind == column.KindDateTime:
		return t.localNow(c.Scale), true
	case kind == column.KindDate:
		return "DATE(" + t.localNow(0) + ")", true
	case kind == column.KindTime:
		return "TIME(" + t.localNow(c.Scale) + ")", true
	case kind == column.KindText && c.Length == compactTime:
		return inCharsetOf(c, "DATE_FORMAT("+t.localNow(0)+", '%Y%m%d%H%i%s')"), true
	}
	return "", false
}

func inCharsetOf(c *column.Column, expression string) string {
	return "CONVERT(" + expression + " USING " + c.Charset + ") COLLATE " + column.QuoteName(c.Collation)
}

// localNow needs no zone tables in the server, which most lack.
func (t *Table) localNow(digits int) string {
	if t.config.Zone == nil {
		return fmt.Sprintf("NOW(%d)", digits)
	}
	return fmt.Sprintf("(UTC_TIMESTAMP(%d) + INTERVAL (%s) SECOND)", digits, offsetAround(time.Now().In(t.config.Zone)))
}

// offsetAround returns SQL for a zone's offset by the server's clock, which may be on the other side of a change than near is.
func offsetAround(near time.Time) string {
	offset := func(at time.Time) string {
		_, seconds := at.Zone()
		return strconv.Itoa(seconds)
	}
	sql := offset(near)
	start, end := near.ZoneBounds()
	if !start.IsZero() {
		sql = fmt.Sprintf("IF(UNIX_TIMESTAMP() < %d, %s, %s)", start.Unix(), offset(start.Add(-time.Second)), sql)
	}
	if !end.IsZero() {
		sql = fmt.Sprintf("IF(UNIX_TIMESTAMP() < %d, %s, %s)", end.Unix(), sql, offset(end))
	}
	return sql
}
