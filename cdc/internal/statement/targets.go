package statement

// Targets returns the tables that a [Write] names as written, and for a statement on several tables
// perhaps more. If certain is false there may be others. Those that it reaches through a view, a
// trigger, a function or a foreign key are never among them.
func (s *Statement) Targets() (tables []Name, certain bool) {
	if s.Kind != Write {
		return nil, true
	}
	p := s.parser()
	p.skip("ANALYZE")
	switch p.keyword() {
	case "SELECT", "DO":
		return nil, true
	case "INSERT", "REPLACE":
		p.skipAny("LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY")
		p.skip("IGNORE")
		p.skip("INTO")
		tables = []Name{p.table()}
	case "UPDATE":
		p.skip("LOW_PRIORITY")
		p.skip("IGNORE")
		tables = p.references("SET")
	case "DELETE":
		tables = p.deleted()
	case "CREATE":
		p.object()
		if p.temporary {
			return nil, true
		}
		p.skip("IF", "NOT", "EXISTS")
		tables = []Name{p.table()}
	}
	return tables, len(tables) > 0 && !p.lost
}

func (p *parser) deleted() []Name {
	ahead := *p
	for ahead.skipAny("LOW_PRIORITY", "QUICK", "IGNORE") {
		continue
	}
	if ahead.skip("FROM") {
		*p = ahead
		return p.references("WHERE", "ORDER", "LIMIT")
	}
	return p.names("WHERE")
}

// references reads a list of tables that ends at one of the keywords.
func (p *parser) references(end ...string) []Name {
	ahead := *p
	table := ahead.table()
	ahead.skipTo(append(end, ",", "JOIN", "STRAIGHT_JOIN", "USING")...)
	if !ahead.lost && (ahead.done() || ahead.at(end...)) {
		return []Name{table}
	}
	return p.names(end[0])
}

// names takes every word before the keyword for a table, which is surer than parsing joins.
func (p *parser) names(end string) []Name {
	const most = 1024
	var tables []Name
	for depth := 0; !p.done() && (depth > 0 || !p.at(end)); {
		switch {
		case len(tables) >= most:
			p.lost = true
			return tables
		case p.atName():
			first := p.name()
			tables = append(tables, Name{string(p.statement.schema), first})
			if p.skip(".") && p.atName() {
				tables[len(tables)-1] = Name{first, p.name()}
			}
			continue
		case p.at("("):
			depth++
		case p.at(")"):
			depth--
		}
		p.advance()
	}
	return tables
}
