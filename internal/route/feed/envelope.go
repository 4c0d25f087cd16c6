package feed

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/sink"
)

// Op is a record's operation, as Debezium writes it.
type Op string

// The operations.
const (
	OpCreate Op = "c"
	OpUpdate Op = "u"
	OpDelete Op = "d"
	OpRead   Op = "r"
)

// The last part of a version, its step, orders what is at one place in the log: each sweep's beginning and
// then its rows, and after all sweeps the changes. Several sweeps share a place while the log stands still.
const stepFirstChange = 1_000_000_000

func stepSince(sweep int) int { return 2 * sweep }
func stepRead(sweep int) int  { return 2*sweep + 1 }

// versionAt returns a version without its step. Each part has a fixed width, so versions compare as text.
func versionAt(epoch int64, at position.Position) string {
	_, digits := splitFile(at.File)
	number, _ := strconv.ParseUint(digits, 10, 32) // the server numbers each file
	return fmt.Sprintf("%013d.%010d.%012d.", epoch, number, at.Offset)
}

func appendStep(dst []byte, step int) []byte {
	const zeros = "0000000000"
	digits := strconv.Itoa(step)
	return append(append(dst, zeros[min(len(digits), len(zeros)):]...), digits...)
}

func splitFile(file string) (base, number string) {
	dot := strings.LastIndexByte(file, '.')
	return file[:dot+1], file[dot+1:]
}

// envelope makes the records of one transaction, or of one page of a snapshot.
type envelope struct {
	topic   string
	headers []sink.Header
	version string
	// source has all of a record from its time to its row's number.
	source []byte
}

// envelope gives a change its commit's time throughout, so that a repeat has the same bytes.
func (r *reader) envelope(at position.Position, gtid string, when time.Time, snapshot bool) envelope {
	text := func(text string) []byte { return column.AppendString(nil, []byte(text)) }
	times, logged := fmt.Sprintf(`"ts_ms":%d,"ts_us":%d,"ts_ns":%d`, when.UnixMilli(), when.UnixMicro(), when.UnixNano()), []byte("null")
	if gtid != "" {
		logged = text(gtid)
	}
	return envelope{r.Topic, r.headers, versionAt(r.epoch, at), fmt.Appendf(nil,
		`,"transaction":null,%s,"source":{"version":%s,"connector":"mysql","name":%s,%[1]s,"snapshot":"%[4]t","db":%s,"table":%s,"gtid":%s,"file":%s,"pos":%d,"row":`,
		times, text(r.origin.Release), text(r.origin.Pipeline), snapshot, text(r.Table.Schema), text(r.Table.Name), logged, text(at.File), at.Offset)}
}

// noRow stands for the side that an insert or a delete lacks.
var noRow = image{fields: []byte("null")}

// message copies what it needs of the images, of which one may be nil.
func (e *envelope) message(op Op, step int, before, after *image) (m route.Message) {
	keyed := cmp.Or(after, before)
	before, after = cmp.Or(before, &noRow), cmp.Or(after, &noRow)
	const room = 64 // for the members' names, and two numbers
	value := make([]byte, 0, len(keyed.key)+len(e.version)+len(before.fields)+len(after.fields)+len(e.source)+room)
	value = append(value, keyed.key...)
	m.Key, value = slices.Clip(value), value[len(value):]
	value = appendStep(append(append(append(append(value, `{"op":"`...), op...), `","version":"`...), e.version...), step)
	value = append(append(append(append(value, `","before":`...), before.fields...), `,"after":`...), after.fields...)
	value = appendExactMember(value, before, after)
	m.Value = append(strconv.AppendInt(append(value, e.source...), int64(max(0, step-stepFirstChange)), 10), "}}"...)
	m.Topic, m.Headers, m.Row, m.Flaw = e.topic, e.headers, string(keyed.id), cmp.Or(before.flaw, after.flaw)
	return m
}
