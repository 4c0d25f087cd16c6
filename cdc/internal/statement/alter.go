package statement

// alteration is an ALTER TABLE while it is read.
type alteration struct {
	AlterTable
	text    textOptions
	renamed *Name
	others  []Change // to tables that trade rows with this one
}

func (p *parser) alterTable() []Change {
	ifExists := p.skip("IF", "EXISTS") || p.statement.session.ifExists
	a := &alteration{}
	a.Table = p.table()
	a.Emptied = p.ignore // it deletes the rows that a new unique key has no room for
	if !p.skip("NOWAIT") && p.skip("WAIT") {
		p.advance()
	}
	lost := p.lost
	for !p.done() {
		// A clause that is not understood must not hide a later one that names a table.
		start := *p
		p.lost = false
		p.clause(a)
		if p.lost {
			lost, start.garbled = true, p.garbled
			*p = start
			p.skipTerm()
			p.skipTo(",")
		}
		p.skip(",")
	}
	p.lost = lost
	a.Collation = p.tableCollation(a.text)
	if a.Collation != "" && a.Convert != "" && a.Collation != a.Convert { // servers differ on which wins
		a.Collation, a.Convert = VagueCollation, VagueCollation
	}
	a.Opaque = p.lost
	changes := append([]Change{a.AlterTable}, a.others...)
	if a.renamed != nil && !p.statement.session.server.Same(a.Table, *a.renamed) {
		changes = append(changes, RenameTable{a.Table, *a.renamed, ifExists})
	}
	return changes
}

func (p *parser) clause(a *alteration) {
	switch {
	case p.partitionClause(a):
	case p.skip("ADD", "SYSTEM", "VERSIONING"):
		p.lost = true
	case p.skip("ADD"):
		p.add(&a.Alteration)
	case p.skip("DROP"):
		p.drop(&a.Alteration)
	case p.skip("MODIFY"):
		p.skip("COLUMN")
		edit := Edit{Action: Redefine, Conditional: p.skip("IF", "EXISTS")}
		ahead := *p
		edit.Old = ahead.columnName()
		p.defineColumn(&a.Alteration, edit)
	case p.skip("CHANGE"):
		p.skip("COLUMN")
		edit := Edit{Action: Redefine, Conditional: p.skip("IF", "EXISTS")}
		edit.Old = p.columnName()
		p.defineColumn(&a.Alteration, edit)
	case p.skip("RENAME", "COLUMN"):
		edit := Edit{Action: Rename, Conditional: p.skip("IF", "EXISTS")}
		edit.Old = p.columnName()
		p.need(p.skip("TO"))
		edit.New = p.name()
		p.edit(&a.Alteration, edit)
	case p.skip("RENAME", "INDEX"), p.skip("RENAME", "KEY"), p.skip("ALTER"): // ALTER sets a default, a visibility or the like
		p.skipTo(",")
	case p.skip("RENAME"):
		p.skipAny("TO", "AS", "=")
		a.renamed = new(p.table())
	case p.skip("CONVERT", "TO"):
		var text textOptions
		p.need(p.textOption(&text))
		p.textOption(&text)
		p.need(a.Convert == "")
		a.Convert = p.tableCollation(text)
	case p.skip("ORDER", "BY"):
		p.skipTo()
	case p.skip("FORCE"), p.skip("ENABLE", "KEYS"), p.skip("DISABLE", "KEYS"), p.skip("WITH", "VALIDATION"), p.skip("WITHOUT", "VALIDATION"):
	default:
		p.tableOption(&a.Alteration, &a.text)
	}
}

func (p *parser) add(a *Alteration) {
	if p.constraint(a) {
		return
	}
	p.skip("COLUMN")
	conditional := p.skip("IF", "NOT", "EXISTS")
	if p.at("(") {
		p.elements(a, conditional)
	} else {
		p.defineColumn(a, Edit{Action: Add, Conditional: conditional})
	}
}

func (p *parser) drop(a *Alteration) {
	switch {
	case p.skip("PRIMARY", "KEY"):
		a.DropKey = true
	case p.skipAny("INDEX", "KEY", "CONSTRAINT"):
		p.skip("IF", "EXISTS")
		a.DropKey = p.primary() || a.DropKey
	case p.skip("FOREIGN", "KEY"), p.skip("CHECK"), p.skip("PERIOD", "IF", "EXISTS", "FOR"), p.skip("PERIOD", "FOR"):
		p.skipTo(",")
	default:
		p.skip("COLUMN")
		edit := Edit{Action: Drop, Conditional: p.skip("IF", "EXISTS")}
		edit.Old = p.columnName()
		p.skipAny("RESTRICT", "CASCADE")
		p.edit(a, edit)
	}
}

// edit records a clause, which must end here.
func (p *parser) edit(a *Alteration, edit Edit) {
	p.need(p.atClauseEnd() && len(a.Edits) < 2*MostColumns)
	if !p.lost {
		a.Edits = append(a.Edits, edit)
	}
}

// atClauseEnd allows for a change of partitioning, which follows without a comma.
func (p *parser) atClauseEnd() bool { return p.done() || p.at(",", ")", "PARTITION", "REMOVE") }

// partitionClause reads a clause about partitions or tablespaces, if one comes next. It is always the last.
func (p *parser) partitionClause(a *alteration) bool {
	switch {
	case p.skip("DROP", "PARTITION"), p.skip("TRUNCATE", "PARTITION"), p.skip("DISCARD"):
		a.Emptied = true
	case p.skip("IMPORT"):
		a.Filled = true
	case p.skip("EXCHANGE", "PARTITION"):
		a.Emptied, a.Filled = true, true
		a.Exchanged = new(p.otherTable())
		a.others = append(a.others, AlterTable{*a.Exchanged, Alteration{Emptied: true, Filled: true}})
	case p.skip("CONVERT", "PARTITION"):
		a.Emptied = true
		a.others = append(a.others, CreateTable{Table: p.otherTable(), Columns: Alteration{Opaque: true, Filled: true}})
	case p.skip("CONVERT", "TABLE"):
		a.Filled = true
		a.others = append(a.others, DropTable{p.table()})
	case p.skip("ADD", "PARTITION"), p.skip("REMOVE", "PARTITIONING"):
	case p.skip("REORGANIZE"):
		a.Emptied = a.Emptied || p.listsValues()
	case p.skipAny("PARTITION", "COALESCE", "REBUILD", "OPTIMIZE", "ANALYZE", "CHECK", "REPAIR", "UPGRADE"):
	default:
		return false
	}
	p.skipTo()
	return true
}

// listsValues reads on, and reports whether a partition is one of a LIST. The server drops the rows that no new list has, without a word.
func (p *parser) listsValues() bool {
	for !p.done() {
		if p.skip("VALUES", "IN") {
			return true
		}
		p.advance()
	}
	return false
}

func (p *parser) otherTable() Name {
	p.skipTo("TABLE")
	p.advance()
	return p.table()
}
