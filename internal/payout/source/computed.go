package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// computation reads source.computed for rows that its transaction has locked.
//
// It is a statement of its own, after the locking read. As part of that read, a subquery could lock the other table,
// or see it as it was before the row's lock was had. Under READ COMMITTED this one locks nothing, and sees all that
// was committed before or with the row. All values of a row come from one statement, so they are of one moment.
type computation struct {
	table  *Table
	shape  *shape
	values []Computed
	// types are the values'. An ALTER of another table can change them, so each transaction asks again.
	types []column.Column
}

// computedRow is what a row's Fields gain.
type computedRow struct {
	// members are those of a JSON object, each after a comma.
	members []byte
	problem error
	// left means that they were dropped for the budget.
	left bool
}

// computation returns nil if there is nothing to compute. Its types are the last that were seen, if any.
func (t *Table) computation(s *shape, budget int) *computation {
	if len(t.config.Computed) == 0 || budget == 0 {
		return nil
	}
	c := &computation{table: t, shape: s, values: t.config.Computed}
	if types := t.computedTypes.Load(); types != nil {
		c.types = *types
	}
	return c
}

// selecting returns the query for some rows' ids and expressions. It ends in LIMIT, and a number must follow.
func (c *computation) selecting(ids []string, expression func(i int) string) string {
	selection := c.shape.id.selection("") + " AS binlane_id"
	for i := range c.values {
		selection += ", " + expression(i) + " AS " + valueName(i)
	}
	return "SELECT " + selection + " FROM " + c.table.name + " AS t" + strings.TrimPrefix(c.shape.byID, c.table.name) + " WHERE " + c.shape.idIn(ids) + " LIMIT "
}

func valueName(i int) string { return "value" + strconv.Itoa(i) }

// typesQuery reads no row.
func (c *computation) typesQuery(ids []string) string {
	return c.selecting(ids, func(i int) string { return c.values[i].sql() }) + "0"
}

// derived is the values as a table. Its LIMIT keeps the server from evaluating an expression at each mention.
func (c *computation) derived(ids []string) string {
	return "(" + c.selecting(ids, func(i int) string {
		if c.types[i].Kind() == column.KindText {
			return "CONCAT(" + c.values[i].sql() + ")" // MariaDB says of a UUID that it is text, but casts it to its 16 bytes
		}
		return c.values[i].sql()
	}) + strconv.Itoa(math.MaxInt32) + ") AS computed"
}

// statements fail on a warning too, since the server only warns when it casts "12,000" to 12.
func (c *computation) statements(ids []string) []string {
	selection := "binlane_id"
	for i := range c.types {
		selection += ", " + c.types[i].Select()
	}
	return dbserver.WithoutWarnings(c.typesQuery(ids), "SELECT "+selection+" FROM "+c.derived(ids))
}

// mostBytes returns SQL that is no less than what the rows' Fields gain.
func (c *computation) mostBytes(ids []string) string {
	terms := make([]string, len(c.values))
	for i, value := range c.values {
		terms[i] = mostMemberBytes(value.Name, valueName(i))
	}
	return "(SELECT SUM(" + strings.Join(terms, " + ") + ") FROM " + c.derived(ids) + ")"
}

// scanTypes reads the answer to typesQuery.
func scanTypes(a *dbserver.Answers) ([]column.Column, error) {
	result, err := a.Next()
	if err != nil {
		return nil, err
	}
	described, err := result.ColumnTypes()
	if err != nil {
		return nil, err
	}
	types := make([]column.Column, len(described)-1)
	for i := range types {
		c := column.Column{Name: valueName(i), Type: strings.ToLower(strings.TrimPrefix(described[i+1].DatabaseTypeName(), "UNSIGNED "))}
		switch c.Kind() {
		case column.KindUnknown, column.KindText, column.KindEnum, column.KindSet:
			c.Type, c.Charset = "longtext", "utf8mb4" // each value comes with the name of its own
		case column.KindBit:
			c.Length = 32 // the driver does not tell, and most are flags
		}
		types[i] = c
	}
	return types, result.Err()
}

var errOtherTypes = errors.New("the types of source.computed have changed")

// scan reads the answers to statements. It keeps at most budget bytes, but at least one row.
func (c *computation) scan(a *dbserver.Answers, budget int) (map[string]computedRow, error) {
	types, err := scanTypes(a)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(types, c.types, func(x, y column.Column) bool { return x.Type == y.Type }) {
		c.table.computedTypes.Store(nil)
		return nil, errOtherTypes
	}
	result, err := a.Next()
	if err != nil {
		return nil, err
	}
	raw := make([][]byte, 1+len(c.values))
	targets := make([]any, len(raw))
	for i := range raw {
		targets[i] = &raw[i]
	}
	rows := map[string]computedRow{}
	for result.Next() {
		if err := result.Scan(targets...); err != nil {
			return nil, err
		}
		id, err := c.shape.id.read(raw[0])
		if err != nil {
			return nil, err
		}
		row := c.row(raw[1:])
		budget -= len(row.members)
		if budget < 0 && len(rows) > 0 {
			row = computedRow{left: true}
		}
		rows[id] = row
	}
	if err := result.Err(); err != nil {
		return nil, err
	}
	return rows, a.NoWarnings()
}

func (c *computation) row(raw [][]byte) computedRow {
	var members []byte
	for i, value := range c.values {
		if raw[i] == nil {
			return computedRow{problem: fmt.Errorf("source.computed.%s is NULL: supply what it reads, or allow that with COALESCE", value.Name)}
		}
		members = append(column.AppendString(append(members, ','), []byte(value.Name)), ':')
		var err error
		if members, err = c.types[i].AppendQueryJSON(members, raw[i]); err != nil {
			return computedRow{problem: fmt.Errorf("source.computed.%s is not valid in its own type or character set: correct what it reads", value.Name)}
		}
		if len(members) > c.table.config.MaxFieldsBytes {
			return computedRow{problem: c.tooLarge()}
		}
	}
	return computedRow{members: members}
}

func (c *computation) tooLarge() error {
	return fmt.Errorf("its source.fields and source.computed take more than %d KB", c.table.config.MaxFieldsBytes>>10)
}

// complete reads the answers to statements into the rows, and reports whether the types were still true.
func (c *computation) complete(a *dbserver.Answers, f *found) (current bool, err error) {
	rows, err := c.scan(a, cmp.Or(f.budget, math.MaxInt))
	if errors.Is(err, errOtherTypes) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	c.add(f, rows)
	return true, nil
}

// add completes the rows that were found. One with a Problem keeps the fields of its own columns.
func (c *computation) add(f *found, rows map[string]computedRow) {
	for _, id := range slices.Sorted(maps.Keys(f.Rows)) {
		row := f.Rows[id]
		computed, read := rows[id]
		switch {
		case row.Problem != nil:
			continue
		case !read:
			row.Problem = errors.New("source.computed gave nothing for it")
		case computed.problem != nil:
			row.Problem = computed.problem
		case len(row.Fields)+len(computed.members) > c.table.config.MaxFieldsBytes:
			row.Problem = c.tooLarge()
		case computed.left || !f.grow(len(computed.members)):
			f.drop(id)
			continue
		case len(c.shape.fields) == 0:
			row.Fields = slices.Concat([]byte("{"), computed.members[1:], []byte("}"))
		default:
			row.Fields = slices.Concat(row.Fields[:len(row.Fields)-1], computed.members, []byte("}"))
		}
		f.Rows[id] = row
	}
}

// compute adds source.computed to the locked rows. One on whose values an expression fails has a Problem.
func (l *Locked) compute(ctx context.Context) error {
	c := l.table.computation(l.shape, l.budget)
	if c == nil || len(l.Rows) == 0 {
		return nil
	}
	// From here on the transaction holds the other tables' definitions too.
	err := dbserver.Send(ctx, l.tx, []string{c.typesQuery(nil)}, func(a *dbserver.Answers) (err error) {
		c.types, err = scanTypes(a)
		return err
	})
	if err != nil {
		return fmt.Errorf("source.computed cannot be read; binlane check says why: %w", err)
	}
	l.table.computedTypes.Store(&c.types)
	rows, err := c.readDespiteFailures(ctx, l.tx, slices.Sorted(maps.Keys(l.Rows)), l.budget)
	if err != nil {
		return fmt.Errorf("read source.computed: %w", withoutValues(err))
	}
	c.add(&l.found, rows)
	return nil
}

func (c *computation) read(ctx context.Context, q dbserver.Querier, ids []string, budget int) (rows map[string]computedRow, err error) {
	err = dbserver.Send(ctx, q, c.statements(ids), func(a *dbserver.Answers) (err error) {
		rows, err = c.scan(a, budget)
		return err
	})
	return rows, err
}

func failsOrWarns(err error) bool { return failsOnValues(err) || errors.Is(err, dbserver.ErrWarned) }

// readDespiteFailures finds the rows that fail by halving.
func (c *computation) readDespiteFailures(ctx context.Context, q dbserver.Querier, ids []string, budget int) (map[string]computedRow, error) {
	rows, err := c.read(ctx, q, ids, budget)
	if !failsOrWarns(err) {
		return rows, err
	}
	if len(ids) == 1 {
		return map[string]computedRow{ids[0]: {problem: c.blame(ctx, q, ids, err)}}, nil
	}
	rows, err = c.readDespiteFailures(ctx, q, ids[:len(ids)/2], budget)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		budget -= len(row.members)
	}
	rest, err := c.readDespiteFailures(ctx, q, ids[len(ids)/2:], budget)
	maps.Copy(rows, rest)
	return rows, err
}

// blame names the value that fails on a row. The server's own text may quote the row.
func (c *computation) blame(ctx context.Context, q dbserver.Querier, ids []string, failure error) error {
	guilty := len(c.values) - 1
	for i := range guilty {
		alone := *c
		alone.values, alone.types = c.values[:i+1], c.types[:i+1]
		if _, err := alone.read(ctx, q, ids, 0); failsOrWarns(err) {
			guilty, failure = i, err
			break
		}
	}
	how := "a warning, as of a cast that loses something"
	if refusal, ok := errors.AsType[*mysql.MySQLError](failure); ok {
		how = fmt.Sprint("MySQL error ", refusal.Number)
	}
	if mysqlerr.Is(failure, mysqlerr.SubqueryRows) {
		how = "a subquery that gives more than one row"
	}
	return fmt.Errorf("source.computed.%s fails on its values, with %s: correct what it reads, or the SQL", c.values[guilty].Name, how)
}
