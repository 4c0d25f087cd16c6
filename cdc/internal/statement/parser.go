package statement

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/binlane/binlane/cdc/column"
)

// parser looks one token ahead. A copy of it looks further without moving the original.
type parser struct {
	lexer
	token     token
	statement *Statement

	// replace, temporary and ignore are words that may precede TABLE.
	replace, temporary, ignore bool
	// lost is set on meeting what is not understood. Reading goes on, but its result is not used.
	lost bool
	// garbled is set on meeting a name that could not be converted to UTF-8.
	garbled bool
	// rewritten is true if the server may have written the statement, in place of the client's.
	rewritten bool
}

func (s *Statement) lexer() lexer {
	l := lexer{rest: s.text, mode: s.session.mode, version: s.session.version}
	if server := s.session.server; server != nil { // BEGIN and COMMIT have none
		l.mariaDB, l.charset = server.MariaDB, server.byID[s.session.clientCollation].Charset
	}
	return l
}

// parser starts at the statement's verb, which is past MariaDB's SET STATEMENT ... FOR.
func (s *Statement) parser() parser {
	p := parser{lexer: s.lexer(), statement: s}
	p.advance()
	for p.skip("SET", "STATEMENT") {
		p.skipTo("FOR")
		p.advance()
	}
	return p
}

func (p *parser) advance() { p.token = p.next() }

func (p *parser) done() bool { return p.token.kind == tokenEnd || p.token.is(";") }

// at reports whether one of the keywords or symbols comes next.
func (p *parser) at(keywords ...string) bool { return slices.ContainsFunc(keywords, p.token.is) }

// skip consumes the keywords or symbols if all of them come next.
func (p *parser) skip(keywords ...string) bool {
	if !p.token.is(keywords[0]) {
		return false
	}
	ahead := p.lexer
	for _, keyword := range keywords[1:] {
		if !ahead.next().is(keyword) {
			return false
		}
	}
	p.lexer = ahead
	p.advance()
	return true
}

// skipAny consumes one of the keywords.
func (p *parser) skipAny(keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(k string) bool { return p.skip(k) })
}

// need makes the parser lost unless the condition holds.
func (p *parser) need(condition bool) { p.lost = p.lost || !condition }

// keyword consumes a token, and returns it in upper case. It returns "" at the end, and "?" for what
// cannot be a keyword.
func (p *parser) keyword() string {
	t := p.token
	p.advance()
	switch {
	case t.kind == tokenEnd:
		return ""
	case t.kind != tokenWord || !isASCII(t.text):
		return "?"
	}
	return strings.ToUpper(string(t.text))
}

// skipTerm consumes a token, or a pair of parentheses with all that is in them.
func (p *parser) skipTerm() {
	for depth := 0; p.token.kind != tokenEnd; {
		if p.at("(") {
			depth++
		} else if p.at(")") {
			depth--
		}
		p.advance()
		if depth <= 0 {
			return
		}
	}
	p.lost = true
}

// skipTo stops before the first of the keywords or symbols that is outside parentheses.
func (p *parser) skipTo(keywords ...string) {
	for !p.done() && !p.at(keywords...) {
		p.skipTerm()
	}
}

func (p *parser) number() int {
	whole, _, _ := strings.Cut(string(p.token.text), ".") // the server drops a fraction
	value, err := strconv.ParseUint(whole, 10, 32)
	p.need(err == nil)
	p.advance()
	return int(value)
}

func (p *parser) atName() bool { return p.token.kind == tokenWord || p.token.kind == tokenName }

// longestName is the most bytes that 64 characters take.
const longestName = 64 * utf8.UTFMax

// name reads an identifier, in UTF-8.
func (p *parser) name() string {
	name, exact := p.toUTF8(p.unquote(p.token))
	valid := p.atName() && len(name) <= longestName
	p.garbled = p.garbled || !exact
	p.need(valid && exact)
	p.advance()
	if !valid {
		return ""
	}
	return name
}

// columnName reads a name that MySQL 5.7 and MariaDB let follow its table's, or a mere dot.
func (p *parser) columnName() string {
	p.skip(".")
	name := p.name()
	for p.skip(".") {
		name = p.name()
	}
	return name
}

// understands runs read, and reports whether it did so without getting lost. That leaves the parser no more lost than it was.
func (p *parser) understands(read func()) bool {
	was := p.lost
	p.lost = false
	read()
	understood := !p.lost
	p.lost = was
	return understood
}

// table reads NAME, .NAME or SCHEMA.NAME.
func (p *parser) table() Name {
	p.skip(".")
	name := p.name()
	if p.skip(".") {
		return Name{name, p.name()}
	}
	return Name{string(p.statement.schema), name}
}

// toUTF8 converts from the client's character set. What it cannot convert becomes U+FFFD.
func (l *lexer) toUTF8(text []byte) (converted string, exact bool) {
	if isASCII(text) {
		return string(text), true
	}
	if out, ok := column.AppendUTF8(nil, text, l.charset); ok {
		return string(out), true
	}
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf {
			return utf8.RuneError
		}
		return r
	}, string(text)), false
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf })
}
