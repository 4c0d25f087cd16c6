package cdc

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"
)

type savepoint struct {
	name string
	size int64 // of the group's rows when it was set
}

// query handles a statement in the log.
func (f *follower) query(body []byte) error {
	var event replication.QueryEvent
	if err := guard(func() error { return event.Decode(body) }); err != nil {
		return err
	}
	g := &f.group
	s := classify(event.Query, string(event.Schema))
	switch s.kind {
	case statementBegin:
		g.transaction, g.xid = true, s.name
		return nil
	case statementCommit:
		return f.commit()
	case statementRollback:
		return f.endGroup()
	case statementSavepoint:
		g.savepoints = append(slices.DeleteFunc(g.savepoints, named(s.name)), savepoint{name: s.name, size: g.rows.size()})
		return nil
	case statementRollbackTo:
		return f.rollbackTo(s.name)
	case statementXACommit, statementXARollback:
		return f.decide(s.name, s.kind == statementXACommit)
	case statementWrite:
		return f.statementGap()
	case statementDefinition:
		if hit := f.tables.among(s.tables); len(hit) > 0 {
			gap := f.gap(CauseLayout, "%s was altered, renamed, dropped or created", hit[0])
			gap.Tables = hit
			return gap
		}
	case statementOther:
	}
	if g.transaction {
		return nil
	}
	return f.commit()
}

func (f *follower) statementGap() error {
	return f.gap(CauseStatement, "a write was logged as a statement, so the rows that it changed are unknown; "+
		"find the client that sets binlog_format to STATEMENT or MIXED")
}

func named(name string) func(savepoint) bool {
	return func(s savepoint) bool { return strings.EqualFold(s.name, name) }
}

// rollbackTo undoes rows that the server had to log because the transaction also
// did something that cannot be undone.
func (f *follower) rollbackTo(name string) error {
	g := &f.group
	i := slices.IndexFunc(g.savepoints, named(name))
	if i < 0 {
		if g.rows.size() == 0 {
			return nil
		}
		return f.gap(CauseUnreadable, "a transaction rolled back to a savepoint that is not in the log")
	}
	g.savepoints = g.savepoints[:i+1]
	g.rows.truncate(g.savepoints[i].size)
	return nil
}
