package statement

// Alteration is what a statement does to one table. Its zero value does nothing.
type Alteration struct {
	// Opaque is true if something was not understood. Then only Emptied and Filled mean anything.
	Opaque bool
	// Emptied and Filled are true if rows may vanish or appear without being logged.
	Emptied, Filled bool
	// Truncated is true if no row is left.
	Truncated bool
	// Exchanged is the table whose rows take the place of a partition's, or nil.
	Exchanged *Name
	// Cascades is true if it adds a foreign key that changes rows by itself.
	Cascades bool

	// Edits are in the order of their clauses.
	Edits []Edit
	// DropKey removes the primary key, and Key names the columns of a new one.
	DropKey bool
	Key     []string
	// KeyIfNone means that Key counts only for a table that has none.
	KeyIfNone bool
	// Period names the columns of a new PERIOD, which take no NULL from then on.
	Period []string
	// Collation is the table's new default, or "" if that stays. Like a column's, it may lack its character set's name.
	Collation string
	// Convert is the collation that CONVERT TO gives every text column, or "".
	Convert string
}

// VagueCollation stands for one that is not known for certain.
const VagueCollation = "?"

// Reshapes reports whether there is a layout that the alteration may change.
func (a *Alteration) Reshapes() bool {
	return a.Opaque || len(a.Edits) > 0 || a.DropKey || a.Key != nil || a.Period != nil || a.Convert != ""
}

// Edit is a clause about one column.
type Edit struct {
	Action Action
	// Conditional stands for IF EXISTS, or for an added column IF NOT EXISTS.
	Conditional bool
	// Old is the column's name before the statement, and New its name afterwards.
	Old, New string
	// Column is the definition of a column that is added or redefined. First and After place it.
	Column Column
	First  bool
	After  string
	// Recomputes is true if the definition may change values in a way that its layout does not show:
	// by an expression, by AUTO_INCREMENT, or by rounding a float.
	Recomputes bool
}

// Action is what an [Edit] does.
type Action uint8

// The actions. MODIFY and CHANGE are both Redefine.
const (
	Add Action = iota
	Drop
	Redefine
	Rename
)

// MostColumns is the servers' limit for a table.
const MostColumns = 4096

func (p *parser) createTable() CreateTable {
	c := CreateTable{Replace: p.replace, IfNotExists: p.skip("IF", "NOT", "EXISTS")}
	c.Table = p.table()
	switch {
	case p.statement.Kind == Write: // the query's result has columns too
		c.Columns = Alteration{Opaque: true, Filled: true}
	case p.skip("LIKE"), p.skip("(", "LIKE"):
		c.Like = new(p.table())
	default:
		var text textOptions
		p.elements(&c.Columns, false)
		for !p.done() && !p.lost && !p.at("PARTITION") {
			if !p.skip("START", "TRANSACTION") {
				p.tableOption(&c.Columns, &text)
			}
			p.skip(",")
		}
		c.Columns.Collation = p.tableCollation(text)
		// The server leaves the table's character set out of what it writes in some modes, and for a
		// table that is LIKE a temporary one.
		abridged := p.rewritten && (p.mode&modesWithoutOptions != 0 || p.statement.ThreadSpecific)
		if abridged && c.Columns.Collation == "" {
			c.Columns.Collation = VagueCollation
		}
		c.Columns.Opaque = p.lost
	}
	return c
}

// elements reads columns and keys in parentheses.
func (p *parser) elements(a *Alteration, conditional bool) {
	p.need(p.skip("("))
	for more := true; more && !p.lost; more = p.skip(",") {
		if !p.constraint(a) {
			p.defineColumn(a, Edit{Action: Add, Conditional: conditional})
		}
	}
	p.need(p.skip(")"))
}

// constraint reads a key or a check, if one comes next.
func (p *parser) constraint(a *Alteration) bool {
	if p.skip("CONSTRAINT") {
		p.skip("IF", "NOT", "EXISTS")
		if !p.at("PRIMARY", "UNIQUE", "FOREIGN", "CHECK") {
			p.columnName()
		}
	}
	switch {
	case p.skip("PRIMARY", "KEY"):
		a.KeyIfNone = p.at("IF")
		p.skipTo("(")
		p.setKey(a, p.keyParts())
	case p.skip("PERIOD", "FOR"), p.skip("PERIOD", "IF", "NOT", "EXISTS", "FOR"):
		p.need(!p.at("SYSTEM_TIME") && a.Period == nil)
		p.advance()
		a.Period = p.keyParts()
	case p.skip("VECTOR", "INDEX"), p.skip("VECTOR", "KEY"):
	case p.skip("FOREIGN"):
		ahead := *p
		ahead.skipTo("REFERENCES")
		ahead.advance()
		a.Cascades = ahead.reference() || a.Cascades
	case !p.at("KEY", "INDEX", "UNIQUE", "FULLTEXT", "SPATIAL", "CHECK"):
		return false
	}
	p.skipTo(",", ")")
	return true
}

func (p *parser) keyParts() []string {
	var names []string
	p.need(p.skip("("))
	for more := true; more && !p.lost; more = p.skip(",") {
		names = append(names, p.name())
		if p.at("(") {
			p.skipTerm()
		}
		p.skipAny("ASC", "DESC")
		p.need(len(names) <= MostColumns)
	}
	p.need(p.skip(")"))
	return names
}

func (p *parser) setKey(a *Alteration, names []string) {
	p.need(a.Key == nil)
	a.Key = names
}

// plainOptions are the table options that take one value and have no bearing on a layout.
var plainOptions = []string{
	"ALGORITHM", "AUTO_INCREMENT", "AUTOEXTEND_SIZE", "AVG_ROW_LENGTH", "CHECKSUM", "COMMENT", "COMPRESSION", "CONNECTION",
	"DELAY_KEY_WRITE", "ENCRYPTED", "ENCRYPTION", "ENCRYPTION_KEY_ID", "ENGINE_ATTRIBUTE", "INSERT_METHOD", "KEY_BLOCK_SIZE", "LOCK",
	"MAX_ROWS", "MIN_ROWS", "PACK_KEYS", "PAGE_CHECKSUM", "PAGE_COMPRESSED", "PAGE_COMPRESSION_LEVEL", "PASSWORD", "ROW_FORMAT",
	"SECONDARY_ENGINE", "SECONDARY_ENGINE_ATTRIBUTE", "STATS_AUTO_RECALC", "STATS_PERSISTENT", "STATS_SAMPLE_PAGES",
	"STORAGE", "TABLE_CHECKSUM", "TABLESPACE", "TRANSACTIONAL", "UNION",
}

func (p *parser) tableOption(a *Alteration, text *textOptions) {
	p.skip("DEFAULT")
	if p.textOption(text) {
		return
	}
	if p.skip("ENGINE") {
		p.skip("=")
		switch p.setting() {
		case "innodb", "innobase", "myisam", "aria", "memory", "heap", "archive", "csv", "rocksdb", "tokudb":
		case "blackhole":
			a.Emptied = true
		default: // some show rows that are kept elsewhere, and some choose their own columns
			a.Filled, p.lost = true, true
		}
		return
	}
	if p.token.kind == tokenName { // MariaDB quotes the options that belong to an engine
		p.token = token{tokenWord, p.unquote(p.token)}
	}
	if p.skipAny(plainOptions...) || p.skip("DATA", "DIRECTORY") || p.skip("INDEX", "DIRECTORY") {
		p.skip("=")
		p.skipTerm()
	} else {
		p.need(p.engineOption())
	}
}

// engineOption steps over NAME = VALUE, the form that MariaDB has for the options which an engine defines.
func (p *parser) engineOption() bool {
	ahead := *p
	ahead.advance()
	if !p.mariaDB || !p.atName() || !ahead.skip("=") {
		return false
	}
	ahead.advance()
	*p = ahead
	return true
}
