package table

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc/column"
)

// The bounds of one query for types. Each of its parts opens the table once more.
const (
	mostTypeParts = 50
	mostTypeBytes = 256 << 10
	// keyPartBytes is about what a column of a key takes there, beside its value in hex.
	keyPartBytes = 50
)

// ExactRows is Rows, but also reads the types of the scalars in each JSON column, which no query shows beside
// a document's text. key has the columns of a unique key, which must be among the others. It ends after MostPageBytes.
//
// The types come from a second look. Those of a row that has changed since the first may be wrong, so lock the rows, or follow their changes.
func (tx *Tx) ExactRows(ctx context.Context, columns, key []int, rest string) iter.Seq2[*Selected, error] {
	documents := slices.DeleteFunc(slices.Clone(columns), func(i int) bool { return i < 0 || tx.Layout.Columns[i].Kind() != column.KindJSON })
	if len(documents) == 0 || len(key) == 0 {
		return tx.manyRows(ctx, columns, rest)
	}
	return func(yield func(*Selected, error) bool) {
		rows, err := tx.allRows(ctx, columns, rest)
		for n := 0; n < len(documents) && err == nil; n++ {
			err = tx.readTypes(ctx, rows, key, documents[n])
		}
		if err != nil {
			yield(nil, err)
			return
		}
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}

func (tx *Tx) allRows(ctx context.Context, columns []int, rest string) (rows []*Selected, err error) {
	var size int
	for row, err := range tx.manyRows(ctx, columns, rest) {
		if err != nil {
			return nil, err
		}
		kept := &Selected{layout: row.layout, results: row.results, Raw: make([]sql.RawBytes, len(row.Raw)), Types: make([][]byte, len(row.Raw))}
		for i, raw := range row.Raw {
			kept.Raw[i] = bytes.Clone(raw)
		}
		rows = append(rows, kept)
		size += row.Bytes()
		if size >= MostPageBytes {
			break
		}
	}
	return rows, nil
}

// question asks for the types at the same paths in several rows.
type question struct {
	expression string
	keys       [][]string
	// asked has what each row wants to know, by the row's key.
	asked map[string]asked
}

// asked is the places in a row's types that an answer fills.
type asked struct {
	types  []byte
	places []int
}

// readTypes asks once for all rows whose documents have one shape, as most have.
func (tx *Tx) readTypes(ctx context.Context, rows []*Selected, key []int, i int) error {
	var questions []*question
	var size int
	byExpression := map[string]*question{}
	name, mostKeys := column.QuoteName(tx.Layout.Columns[i].Name), tx.MostKeys(key)
	ask := func() error {
		err := tx.ask(ctx, key, questions)
		questions, size = nil, 0
		clear(byExpression)
		return err
	}
	for _, row := range rows {
		if row.IsNull(i) || len(row.Raw[i]) > MostPageBytes*2 { // no route takes such a row
			continue
		}
		document := gjson.ParseBytes(row.Raw[i])
		row.Types[i] = impliedTypes(nil, document)
		values, err := row.Cursor(key)
		if err != nil {
			return err
		}
		for expression, places := range doubts(document, name) {
			if len(questions) >= mostTypeParts || size >= mostTypeBytes {
				if err := ask(); err != nil {
					return err
				}
			}
			q := byExpression[expression]
			if q == nil || len(q.keys) == mostKeys {
				q = &question{expression: expression, asked: map[string]asked{}}
				byExpression[expression], questions = q, append(questions, q)
				size += len(expression)
			}
			identity := row.identity(key)
			q.keys, q.asked[identity] = append(q.keys, values), asked{row.Types[i], places}
			size += 2*len(identity) + keyPartBytes*len(key)
		}
	}
	return ask()
}

func (tx *Tx) ask(ctx context.Context, key []int, questions []*question) error {
	if len(questions) == 0 {
		return nil
	}
	var number int
	var answer sql.RawBytes
	keys := tx.newSelection(key) // as the rows were read, or their identities could differ
	targets, selected := append([]any{&number, &answer}, keys.targets...), strings.Join(keys.expressions, ", ")
	parts := make([]string, len(questions))
	for n, q := range questions {
		parts[n] = fmt.Sprintf("SELECT %d, %s, %s FROM %s WHERE %s", n, q.expression, selected, tx.Table.Quoted(), tx.Among(key, q.keys))
	}
	return tx.each(ctx, strings.Join(parts, " UNION ALL "), targets, func() bool {
		questions[number].asked[keys.scanned().identity(key)].fill(strings.Split(string(answer), ","))
		return true
	})
}

// fill leaves the implied types if the document is no longer what it was.
func (a asked) fill(names []string) {
	if len(names) != len(a.places) {
		return
	}
	for n, name := range names {
		if is, found := column.ScalarTypeNamed(name); found {
			a.types[a.places[n]] = byte(is)
		}
	}
}

func (s *Selected) identity(key []int) string {
	var id []byte
	for _, i := range key {
		id = append(append(strconv.AppendInt(id, int64(len(s.Raw[i])), 10), ':'), s.Raw[i]...)
	}
	return string(id)
}

func impliedTypes(dst []byte, value gjson.Result) []byte {
	if value.Type != gjson.JSON {
		return append(dst, byte(column.ImpliedType(value.Raw)))
	}
	for _, member := range value.ForEach {
		dst = impliedTypes(dst, member)
	}
	return dst
}

// doubts yields expressions for the types of the scalars whose text could stand for several, each with those scalars' places among all.
func doubts(document gjson.Result, name string) iter.Seq2[string, []int] {
	return func(yield func(string, []int) bool) {
		var expression strings.Builder
		var places []int
		flush := func() bool {
			more := len(places) == 0 || yield("CAST(CONCAT_WS(','"+expression.String()+") AS BINARY)", places)
			expression.Reset()
			places = nil
			return more
		}
		var place int
		more := path{name, "$"}.walk(document, func(at path, scalar gjson.Result) bool {
			if isDoubtful(scalar) {
				expression.WriteString(", JSON_TYPE(" + at.sql() + ")")
				places = append(places, place)
			}
			place++
			return expression.Len() < mostTypeBytes || flush()
		})
		_ = more && flush()
	}
}

// isDoubtful knows a date, a time and an opaque value by their text, which is all that tells them from most strings.
func isDoubtful(scalar gjson.Result) bool {
	if scalar.Type != gjson.String {
		return scalar.Type == gjson.Number
	}
	text := scalar.Str
	return strings.HasPrefix(text, "base64:type") || strings.ContainsAny(text, "-:") && strings.Trim(text, "0123456789-:. ") == ""
}

// path is a place in the document that an expression gives.
type path struct{ document, legs string }

func (p path) sql() string { return "JSON_EXTRACT(" + p.document + ", " + Text(p.legs) + ")" }

// walk visits the scalars in the order of their text, until visit returns false.
func (p path) walk(value gjson.Result, visit func(path, gjson.Result) bool) bool {
	if value.Type != gjson.JSON {
		return visit(p, value)
	}
	var n int
	for name, member := range value.ForEach {
		next := p
		switch {
		case value.IsArray():
			next.legs += "[" + strconv.Itoa(n) + "]"
		case name.Str == "" || !utf8.ValidString(name.Raw): // not every server takes these in a path
			next = path{path{p.document, p.legs + ".*"}.sql(), "$[" + strconv.Itoa(n) + "]"}
		default:
			next.legs += "." + string(column.AppendString(make([]byte, 0, 32), []byte(name.Str)))
		}
		if !next.walk(member, visit) {
			return false
		}
		n++
	}
	return true
}
