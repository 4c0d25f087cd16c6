package cdc

import "github.com/go-mysql-org/go-mysql/replication"

// query handles a statement in the log.
func (f *follower) query(body []byte) error {
	var event replication.QueryEvent
	if err := guard(func() error { return event.Decode(body) }); err != nil {
		return err
	}
	g := &f.group
	s := classify(event.Query, string(event.Schema), modeOf(event.StatusVars))
	switch s.kind {
	case statementBegin:
		g.transaction, g.xid = true, s.name
		return nil
	case statementCommit:
		return f.commit()
	case statementRollback:
		return f.endGroup()
	case statementSavepoint:
		g.setSavepoint(s.name)
		return nil
	case statementRollbackTo:
		return f.rollbackTo(s.name)
	case statementXACommit, statementXARollback:
		return f.decide(s.name, s.kind == statementXACommit)
	case statementWrite:
		return f.statementGap()
	case statementDefinition:
		if hit := f.tables.among(s.tables); len(hit) > 0 {
			gap := f.gap(CauseLayout, "%s was altered, renamed, truncated, dropped or created", hit[0])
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

// modeOf finds sql_mode in a statement's status variables, where only the
// session's flags precede it.
func modeOf(variables []byte) sqlMode {
	const codeFlags, codeMode = 0, 1
	c := cursor{rest: variables}
	code := c.fixed(1)
	if code == codeFlags {
		c.bytes(4)
		code = c.fixed(1)
	}
	if code != codeMode {
		return 0
	}
	return sqlMode(c.fixed(8))
}
