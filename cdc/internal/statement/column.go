package statement

import (
	"cmp"
	"strings"
)

// Column is a column's definition, with all that depends on the session settled. What depends on its
// table is left open.
type Column struct {
	// Type is information_schema's DATA_TYPE, before any character set has a say. It is "" if the definition was not understood.
	Type string
	// Length and Scale are as in a layout. Length is also the n of TEXT(n) and BLOB(n).
	Length, Scale int
	Unsigned      bool
	Zerofill      bool
	// Null is never Unstated. A primary key overrides it.
	Null Nullability
	// Collation is "" if the column takes its table's. One of MariaDB's may lack its character set's name, which is then the table's.
	Collation string
	// Binary asks for the _bin collation of the character set that the column would otherwise have.
	Binary bool
	Labels []Label
}

// Nullability is whether a column takes NULL.
type Nullability uint8

// The nullabilities.
const (
	Unstated Nullability = iota
	Null
	NotNull
)

// definition is a column's definition while it is read.
type definition struct {
	Column
	text                          textOptions
	key, generated, autoIncrement bool
	rounds, cascades              bool
}

// defineColumn reads a name, a definition and a place.
func (p *parser) defineColumn(a *Alteration, edit Edit) {
	var d definition
	edit.New = p.columnName()
	start := *p
	if !p.understands(func() { p.definition(&d) }) {
		start.garbled = p.garbled
		*p, d = start, definition{}
		p.skipDefinition()
	}
	edit.First = p.skip("FIRST")
	if p.skip("AFTER") {
		edit.After = p.name()
	}
	if d.key {
		p.need(!edit.Conditional)
		p.setKey(a, []string{edit.New})
	}
	edit.Column = d.Column
	edit.Recomputes = edit.Action == Redefine && (d.generated || d.autoIncrement || d.rounds)
	a.Cascades = a.Cascades || d.cascades
	p.edit(a, edit)
}

func (p *parser) atDefinitionEnd() bool { return p.atClauseEnd() || p.at("FIRST", "AFTER") }

func (p *parser) definition(d *definition) {
	p.dataType(d)
	for !p.lost && !p.atDefinitionEnd() {
		p.attribute(d)
	}
	p.need(!d.Binary || d.text.collation == "")
	d.Collation = p.collation(d.text)
	p.settleNull(d)
}

// skipDefinition steps over one that is not understood, and is lost if that may bear on more than its own column.
func (p *parser) skipDefinition() {
	for !p.atDefinitionEnd() {
		switch {
		case p.skip("UNIQUE", "KEY"), p.skip("COLLATE", "DEFAULT"):
		case p.skipAny("DEFAULT", "REFERENCES", "CONSTRAINT", "FOR", ".", "=", "@"):
			if p.at("FIRST", "AFTER", "REMOVE") { // which is a name here
				p.advance()
			}
		default:
			p.need(!p.at("KEY", "WITH", "ROW"))
			p.skipTerm()
		}
	}
}

func (p *parser) settleNull(d *definition) {
	switch {
	case d.Null == Null:
		p.need(!d.autoIncrement) // servers differ on which wins
	case d.Null == NotNull:
	case d.Type == "timestamp":
		d.Null = p.statement.session.timestamps
		p.need(d.Null == Null || d.Null == NotNull && !d.generated)
	default:
		d.Null = Null
	}
}

// types has the DATA_TYPE for each type that is written as one word.
var types = func() map[string]string {
	types := map[string]string{
		"INT1": "tinyint", "BOOL": "tinyint", "BOOLEAN": "tinyint", "INT2": "smallint", "INT3": "mediumint",
		"MIDDLEINT": "mediumint", "INT4": "int", "INTEGER": "int", "INT8": "bigint", "SERIAL": "bigint",
		"DEC": "decimal", "NUMERIC": "decimal", "FIXED": "decimal", "FLOAT4": "float", "FLOAT8": "double", "REAL": "double",
		"CHARACTER": "char", "NCHAR": "char", "VARCHARACTER": "varchar", "NVARCHAR": "varchar", "LONG": "mediumtext",
		"GEOMCOLLECTION": "geometrycollection", "SQL_TSI_YEAR": "year",
	}
	for name := range strings.FieldsSeq(`tinyint smallint mediumint int bigint decimal float double bit year
		date time datetime timestamp char varchar tinytext text mediumtext longtext enum set json
		binary varbinary tinyblob blob mediumblob longblob vector uuid inet4 inet6 geometry point linestring polygon
		multipoint multilinestring multipolygon geometrycollection`) {
		types[strings.ToUpper(name)] = name
	}
	return types
}()

// oracleTypes has the words that mean something else, or anything at all, in MariaDB's ORACLE mode.
var oracleTypes = map[string]string{"VARCHAR2": "varchar", "NUMBER": "decimal", "RAW": "varbinary", "CLOB": "longtext", "DATE": "datetime"}

func (p *parser) dataType(d *definition) {
	national := p.skip("NATIONAL")
	word := p.keyword()
	d.Type = types[word]
	oracle := p.mariaDB && p.mode&modeOracle != 0
	if oracle {
		d.Type = cmp.Or(oracleTypes[word], d.Type)
	}
	p.need(d.Type != "")
	switch {
	case oracle && word == "NUMBER" && !p.at("("):
		d.Type = "double"
	case oracle && word == "BLOB" && !p.at("("):
		d.Type = "longblob"
	case word == "TIMESTAMP" && p.mode&modeMaxDB != 0:
		p.need(!oracle)
		d.Type = "datetime"
	case word == "SERIAL":
		d.Unsigned, d.Null, d.autoIncrement = true, NotNull, true
	case word == "REAL" && p.mode&modeRealAsFloat != 0:
		d.Type = "float"
	case word == "LONG" && p.skip("VARBINARY"):
		d.Type = "mediumblob"
	case word == "LONG":
		_ = p.skipAny("VARCHAR", "VARCHARACTER") || p.skip("CHAR", "VARYING") || p.skip("CHARACTER", "VARYING")
	case d.Type == "double":
		p.skip("PRECISION")
	case d.Type == "char" && p.skipAny("VARYING", "VARCHAR", "VARCHARACTER"):
		d.Type = "varchar"
	case d.Type == "json" && p.mariaDB:
		d.Type, d.text.charset, d.Binary = "longtext", "utf8mb4", true
	case d.Type == "geometrycollection" && !p.mariaDB && p.statement.session.server.Version >= 80000:
		d.Type = "geomcollection"
	}
	if national || word == "NCHAR" || word == "NVARCHAR" {
		d.text.charset = "utf8mb3"
	}
	if d.Type == "enum" || d.Type == "set" {
		d.Labels = p.labels()
	} else {
		p.dimensions(d, word)
	}
}

// dimensions reads the numbers that follow a type, and keeps those that a layout has.
func (p *parser) dimensions(d *definition, word string) {
	const none = -1
	first, second := none, none
	if p.skip("(") {
		first = p.number()
		if p.skip(",") {
			second = p.number()
		}
		p.need(p.skip(")"))
	}
	d.rounds = second != none && (d.Type == "float" || d.Type == "double")
	switch d.Type {
	case "char", "binary", "bit":
		d.Length = first
		if first == none {
			d.Length = 1
		}
		p.need(d.Type != "bit" || first != 0)
	case "varchar", "varbinary", "text", "blob":
		d.Length = max(first, 0)
		p.need(first != 0 || strings.HasPrefix(d.Type, "var")) // servers differ on BLOB(0)
	case "decimal":
		d.Length, d.Scale = first, max(second, 0)
		if first <= 0 {
			d.Length = 10
			p.need(d.Scale == 0)
		}
	case "time", "datetime", "timestamp":
		d.Scale = max(first, 0)
	case "float":
		const mostBits = 24
		if word != "REAL" && second == none && first > mostBits {
			d.Type = "double"
		}
	}
}

func (p *parser) attribute(d *definition) {
	switch {
	case p.textOption(&d.text):
	case p.skip("NOT", "NULL"):
		d.Null = NotNull
		p.skip("ENABLE")
	case p.skip("NULL"):
		d.Null = Null
	case p.skip("AUTO_INCREMENT"), p.skip("SERIAL", "DEFAULT", "VALUE"):
		d.Null, d.autoIncrement = NotNull, true
	case p.skip("PRIMARY", "KEY"), p.skip("KEY"):
		d.key = true
	case p.skip("UNIQUE"):
		p.skip("KEY")
	case p.skip("UNSIGNED"):
		d.Unsigned = true
	case p.skip("ZEROFILL"):
		d.Unsigned, d.Zerofill = true, true
	case p.skip("BINARY"):
		d.Binary = true
	case p.skip("ASCII"):
		d.text.charset = "latin1"
	case p.skip("UNICODE"):
		d.text.charset = "ucs2"
	case p.skip("BYTE"):
		d.text.charset = "binary"
	case p.skip("DEFAULT"), p.skip("ON", "UPDATE"):
		p.value()
	case p.skip("GENERATED", "ALWAYS", "AS"), p.skip("AS"):
		d.generated = true
		p.parenthesised()
	case p.skip("CONSTRAINT"):
		if !p.at("CHECK", "REFERENCES") {
			p.advance()
		}
	case p.skip("CHECK"):
		p.parenthesised()
	case p.skip("REFERENCES"):
		d.cascades = p.reference()
	case p.skipAny("COMMENT", "COLUMN_FORMAT", "STORAGE", "SRID", "REF_SYSTEM_ID", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE"):
		p.skip("=")
		p.advance()
	case p.skip("COMPRESSED"):
		if p.skip("=") {
			p.advance()
		}
	case p.skipAny("SIGNED", "VIRTUAL", "STORED", "PERSISTENT", "VISIBLE", "INVISIBLE", "ENFORCED"):
	case p.skip("NOT", "ENFORCED"), p.skip("NOT", "SECONDARY"):
	default:
		p.need(p.engineOption())
	}
}

func (p *parser) parenthesised() {
	p.need(p.at("("))
	p.skipTerm()
}

// value steps over a literal, a call or an expression in parentheses. The rest of a longer expression,
// which MariaDB allows, is then met as an attribute that is not understood.
func (p *parser) value() {
	if p.skip("NEXT", "VALUE", "FOR") || p.skip("PREVIOUS", "VALUE", "FOR") {
		p.table()
		return
	}
	p.skipAny("+", "-")
	p.skip(".")
	first := p.token
	p.need(!p.at("CASE", "INTERVAL", "BINARY", "NEXT", "PREVIOUS") && (first.kind != tokenMark || p.at("(")))
	p.skipTerm()
	switch {
	case first.kind == tokenWord && p.at("("):
		p.skipTerm()
	case first.kind == tokenWord && first.text[0] == '_': // a character set
		if p.at("X", "B") || p.token.kind == tokenNumber {
			p.advance()
		}
	}
	for p.token.kind == tokenString {
		p.advance()
	}
}

// reference reads what follows REFERENCES, and reports whether the key changes rows by itself.
func (p *parser) reference() (cascades bool) {
	p.table()
	if p.at("(") {
		p.skipTerm()
	}
	if p.skip("MATCH") {
		p.advance()
	}
	for p.skip("ON", "DELETE") || p.skip("ON", "UPDATE") {
		acts := p.skip("CASCADE") || p.skip("SET", "NULL")
		p.need(acts || p.skip("RESTRICT") || p.skip("SET", "DEFAULT") || p.skip("NO", "ACTION"))
		cascades = cascades || acts
	}
	return cascades
}
