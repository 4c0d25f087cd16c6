package statement

import (
	"encoding/hex"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"
)

// textOptions are CHARACTER SET and COLLATE as they were written, in lower case.
type textOptions struct{ charset, collation string }

// textOption reads a CHARACTER SET or a COLLATE, if one comes next.
func (p *parser) textOption(text *textOptions) bool {
	var option *string
	switch {
	case p.skip("CHARSET"), p.skip("CHARACTER", "SET"), p.skip("CHAR", "SET"):
		option = &text.charset
	case p.skip("COLLATE"):
		option = &text.collation
	default:
		return false
	}
	p.skip("=")
	value := p.setting()
	if p.statement.session.server.wideUTF8 {
		value = respellUTF8(value, "utf8mb4")
	}
	value = modern(value)
	p.need(value != "" && (*option == "" || *option == value))
	*option = value
	return true
}

// setting reads a name that may also be written as a string, in lower case.
func (p *parser) setting() string {
	value := strings.ToLower(string(p.unquote(p.token)))
	p.advance()
	return value
}

// collation returns the server's name for what the options choose, or "" if there are none.
func (p *parser) collation(text textOptions) string {
	session := &p.statement.session
	server := session.server
	var c Collation
	switch {
	case text == textOptions{}:
		return ""
	case text.charset == "" && strings.HasPrefix(text.collation, "uca"): // MariaDB lets the name leave the character set out
		return text.collation
	case text.collation != "" && (text.collation != "default" || !server.MariaDB):
		var ok bool
		if c, ok = server.byName[text.collation]; !ok {
			c = server.byName[text.charset+"_"+text.collation]
		}
		p.need(text.charset == "" || text.charset == modern(c.Charset))
	case text.charset != "utf8mb4" || server.MariaDB:
		c = session.usual(text.charset)
	case session.version < 80000:
		c = server.byName["utf8mb4_general_ci"]
	default:
		c = server.byID[session.utf8mb4Collation]
	}
	p.need(c.Name != "")
	return c.Name
}

// tableCollation is collation for a table, whose list of columns is clear without it.
func (p *parser) tableCollation(text textOptions) (name string) {
	if !p.understands(func() { name = p.collation(text) }) {
		return VagueCollation
	}
	return name
}

// Label is a member of an ENUM or a SET.
type Label struct {
	// Text is in UTF-8 if Raw is false, and otherwise in the column's character set.
	Text string
	Raw  bool
}

func (p *parser) labels() []Label {
	const most = 65535
	var labels []Label
	p.need(p.skip("("))
	for more := true; more && !p.lost; more = p.skip(",") {
		labels = append(labels, p.label())
		p.need(len(labels) <= most)
	}
	p.need(p.skip(")"))
	return labels
}

func (p *parser) label() Label {
	const longest = 1020
	t := p.token
	p.advance()
	p.need(len(t.text) <= 8*longest)
	switch {
	case p.lost:
		return Label{}
	case t.kind == tokenString:
		return p.stringLabel(p.unquote(t))
	case t.kind == tokenNumber && len(t.text) > 2 && t.text[0] == '0':
		return p.rawLabel(t.text[1], string(t.text[2:]))
	}
	p.need((t.is("X") || t.is("B")) && p.token.kind == tokenString)
	if p.lost {
		return Label{}
	}
	return p.rawLabel(t.text[0]|0x20, p.setting())
}

// stringLabel follows a literal from the client's character set into the connection's.
func (p *parser) stringLabel(value []byte) Label {
	session := &p.statement.session
	// The server escapes what it writes, whatever the mode.
	p.need(!p.rewritten || p.mode&modeNoBackslashEscapes == 0 || !slices.Contains(value, '\\'))
	// It also writes '?' for a character that utf8mb3 lacks.
	p.need(!p.rewritten || !slices.Contains(value, '?'))
	connection := session.server.byID[session.connectionCollation].Charset
	if connection == "binary" || p.charset == "binary" {
		p.need(connection == p.charset && !p.rewritten || isASCII(value))
		return Label{string(value), true}
	}
	text, exact := p.toUTF8(value)
	p.need(exact && p.charset != "swe7" && connection != "swe7")
	p.need(isASCII(value) || connection == p.charset || connection == "utf8mb4" || modern(connection) == "utf8mb3" && FitsUTF8MB3(text))
	return Label{Text: text}
}

// FitsUTF8MB3 reports whether no character takes four bytes.
func FitsUTF8MB3(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return utf8.RuneLen(r) == utf8.UTFMax })
}

// rawLabel reads the digits of a hexadecimal or a bit literal.
func (p *parser) rawLabel(base byte, digits string) Label {
	if base == 'x' {
		value, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
		p.need(err == nil)
		return Label{string(value), true}
	}
	number, ok := new(big.Int).SetString("0"+digits, 2)
	p.need(base == 'b' && ok)
	if p.lost {
		return Label{}
	}
	return Label{string(number.FillBytes(make([]byte, (len(digits)+7)/8))), true}
}
