package ledger

import (
	"database/sql"
	"encoding/base64"
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/machine"
)

// A packet of several statements takes no placeholders. Text enters one only as hex or base64, so it stays text.

func blobLiteral(blob []byte) string {
	return "FROM_BASE64('" + base64.StdEncoding.EncodeToString(blob) + "')"
}

// stepTime is the variable that has the time of the step that is being written.
const stepTime = "@at"

func timeLiteral(t time.Time) string {
	if t.Equal(machine.Undated) {
		return stepTime
	}
	return t.UTC().Format("'2006-01-02 15:04:05.999999'")
}

func number[T ~int | ~int64 | ~uint32 | ~uint64](n T) string {
	if n < 0 {
		return strconv.FormatInt(int64(n), 10)
	}
	return strconv.FormatUint(uint64(n), 10)
}

// word is for binlane's own names of states and chores.
func word[T ~string](name T) string { return "'" + string(name) + "'" }

// from returns the start of a query on one index of the pipeline's entries, after FROM. Conditions follow with AND.
func (l *Ledger) from(index string) string {
	return "entries FORCE INDEX (" + index + ") WHERE pipeline = " + number(l.pipeline)
}

func nullTime(t time.Time) sql.NullTime { return sql.NullTime{Time: t, Valid: !t.IsZero()} }
