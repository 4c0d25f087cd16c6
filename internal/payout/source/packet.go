package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/position"
)

// serverNow is the server's time in Unix microseconds.
const serverNow = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))"

// errUnusual means that one packet cannot do the work, and has written nothing.
var errUnusual = errors.New("the rows need more than one round trip")

// opening begins each transaction that decides on money. It also takes the table's metadata lock.
func (t *Table) opening() []string {
	return append([]string{dbserver.Require("NOT (" + dbserver.ReadOnly + ")")}, t.shapes.DefinitionQueries()...)
}

// opened reads the answers to opening, and reports whether the shape is still true.
func (t *Table) opened(a *dbserver.Answers, s *shape) (bool, error) {
	if err := a.Met(); err != nil {
		return false, err
	}
	definition, err := t.shapes.ScanDefinition(a)
	if err != nil {
		return false, err
	}
	t.altered.Store(definition != s.Definition)
	return definition == s.Definition, nil
}

func (s *shape) stampQueries() []string {
	return []string{gtid.ServerQuery, s.statusQuery, "SELECT " + serverNow + " AS now"}
}

// stamp reads the answers to stampQueries.
func (c *Checked) stamp(a *dbserver.Answers) error {
	var end gtid.End
	if err := end.ScanServer(a); err != nil {
		return err
	}
	if err := end.ScanStatus(a); err != nil {
		return err
	}
	var now int64
	err := a.Scan(&now)
	c.At = position.Position{Server: end.Server, File: end.File, Offset: end.Offset, GTIDs: end.GTIDs}
	c.Time = time.UnixMicro(now).UTC()
	return err
}

// checkAtOnce does the usual Check or Change in one packet. Whatever is unusual makes a statement fail, before anything commits.
func (t *Table) checkAtOnce(ctx context.Context, ids []string, mode dbserver.Mode, change Change) (*Checked, error) {
	s := t.shapes.Latest().within(change.Budget)
	literals := s.id.constants(ids)
	writes := mode == dbserver.ForWriting
	computing := t.computation(s, change.Budget)
	if t.altered.Load() || computing != nil && computing.types == nil || len(ids) == 0 || s.id.count(literals) < len(ids) || writes && (s.writesSingly() || !s.id.asStored(ids, literals)) {
		return nil, errUnusual
	}
	among := s.id.among("", literals)
	hint := ""
	if s.Dialect == dbserver.MySQL57 {
		hint = batchHint(len(ids))
	}
	statements := append(t.opening(), "SELECT "+hint+s.selection+" FROM "+s.byID+" WHERE "+among+s.Dialect.NoWait(mode))
	// A row that is missing now could be there for the UPDATE. And on 5.7, "gone" must not rest on a statement that raced its time limit.
	needsAll := writes || s.Dialect == dbserver.MySQL57
	if needsAll {
		statements = append(statements, dbserver.Require(fmt.Sprint("FOUND_ROWS() = ", len(ids))))
	}
	if computing != nil {
		statements = append(statements, computing.statements(ids)...)
	}
	statements = append(statements, s.stampQueries()...)
	budget := change.Budget
	var w write
	if writes {
		w = t.planWrite(s, change.To, ids, change.Results)
		changing := t.changeStatements(w, computing, ids, among, literals, change)
		if changing == nil {
			return nil, errUnusual
		}
		statements = append(statements, changing...)
		budget = 0 // the server has seen to it, and each row that it writes must be reported
	}
	statements = append(statements, s.requireUnshared(among)...)

	c := &Checked{table: t, shape: s}
	f := newFound(len(ids), budget)
	current := false
	err := dbserver.Transact(ctx, t.db, statements, func(a *dbserver.Answers) (err error) {
		current, err = t.opened(a, s)
		if err != nil || !current {
			return err
		}
		if err := t.keepAnswer(a, s, &f); err != nil {
			return err
		}
		if needsAll {
			if err := a.Met(); err != nil {
				return err
			}
		}
		if computing != nil {
			current, err = computing.complete(a, &f)
			if err != nil || !current {
				return err
			}
		}
		return c.stamp(a)
	})
	switch {
	case refusedByServer(err), errors.Is(err, dbserver.ErrWarned), err == nil && !current && !writes:
		return nil, errUnusual
	case err != nil:
		return nil, fmt.Errorf("check rows of %s: %w", t, err)
	}
	for _, id := range ids {
		if !current {
			f.drop(id)
		} else if row := f.Rows[id]; writes && row.Status == change.From {
			row.Status = change.To
			f.Rows[id] = row
		}
	}
	w.noteOmissions(&f)
	c.take(&f)
	return c, nil
}

func (t *Table) keepAnswer(a *dbserver.Answers, s *shape, f *found) error {
	result, err := a.Next()
	if err != nil {
		return err
	}
	for result.Next() {
		row, err := t.scanRow(result, s)
		if err != nil {
			return err
		}
		f.keep(row)
	}
	return result.Err()
}

// changeStatements follow a read that has locked all the rows. They are nil if one packet cannot hold them.
func (t *Table) changeStatements(w write, computing *computation, ids []string, among string, literals constants, change Change) (statements []string) {
	s := w.shape
	if change.Budget > 0 && s.id.count(literals) > max(1, change.Budget/max(1, t.config.MaxFieldsBytes)) {
		most := fmt.Sprintf("(SELECT SUM(%s) FROM %s WHERE %s)", t.mostFieldsBytes(s), s.byID, among)
		if computing != nil {
			most += " + " + computing.mostBytes(ids)
		}
		statements = append(statements, dbserver.Require(fmt.Sprint(most, " <= ", change.Budget)))
	}
	if !change.By.IsZero() {
		statements = append(statements, dbserver.Require(fmt.Sprint(serverNow, " <= ", change.By.UnixMicro())))
	}
	for _, index := range s.awaitedIndexes(change.To) {
		statements = append(statements, "SELECT COUNT(*) FROM "+t.entriesOf(s, index, literals)+s.Dialect.NoWait(dbserver.ForWriting))
	}
	condition := fmt.Sprintf("%s AND %s = %d", among, s.role(), change.From)
	if exactly := s.id.spelledAs(literals); exactly != "" {
		condition += " AND " + exactly // a row whose id is spelled otherwise is another transfer's
	}
	update := w.statement(ids, condition, s.order())
	switch {
	case len(w.targets) == 0:
		return append(statements, update)
	case len(update) > mostUpdateBytes:
		return nil
	}
	// The values fit the columns as they were last seen. A lax server would cut them to fit an ALTER since.
	return append(statements, dbserver.WithoutWarnings(update+" LIMIT 0", update)...)
}

// mostFieldsBytes returns SQL that is no less than the length of a row's Fields.
func (t *Table) mostFieldsBytes(s *shape) string {
	most := "2"
	for i, c := range s.fields {
		most += " + " + mostMemberBytes(t.config.Fields[i], c.Name)
	}
	return most
}

// mostMemberBytes is for one column under its key. JSON may take six bytes for one.
func mostMemberBytes(key, name string) string {
	const punctuationAndDigits = 32
	return fmt.Sprintf("%d + 6 * IFNULL(LENGTH(%s), 0)", len(key)+punctuationAndDigits, column.QuoteName(name))
}
