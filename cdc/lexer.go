package cdc

import (
	"bytes"
	"strings"
)

type tokenKind int

const (
	tokenEnd    tokenKind = iota
	tokenWord             // a keyword, a bare name or a number
	tokenQuoted           // a quoted name or a string, without its quotes
	tokenMark             // one character of punctuation
)

type token struct {
	kind tokenKind
	text string
}

// keyword returns the token in upper case. A quoted token is never a keyword.
func (t token) keyword() string {
	if t.kind == tokenQuoted {
		return "'"
	}
	return strings.ToUpper(t.text)
}

// sqlMode is a session's sql_mode, of which two bits change how SQL is split.
type sqlMode uint64

const (
	modeANSIQuotes         sqlMode = 1 << 2
	modeNoBackslashEscapes sqlMode = 1 << 20
)

// lexer splits SQL into tokens. It drops comments, and reads into /*! ... */,
// which the server executes.
type lexer struct {
	rest []byte
	mode sqlMode
}

func (l *lexer) next() token {
	l.skipBlanks()
	if len(l.rest) == 0 {
		return token{}
	}
	first := l.rest[0]
	if first == '`' || first == '"' || first == '\'' {
		return l.quoted(first)
	}
	kind, length := tokenMark, 1
	if isWordByte(first) {
		kind = tokenWord
		for length < len(l.rest) && isWordByte(l.rest[length]) {
			length++
		}
	}
	text := string(l.rest[:length])
	l.rest = l.rest[length:]
	return token{kind: kind, text: text}
}

// skip consumes the keywords if all of them come next.
func (l *lexer) skip(keywords ...string) bool {
	ahead := *l
	for _, keyword := range keywords {
		if ahead.next().keyword() != keyword {
			return false
		}
	}
	*l = ahead
	return true
}

// table reads NAME, .NAME or SCHEMA.NAME.
func (l *lexer) table(schema string) Table {
	l.skip(".")
	name := l.next().text
	if l.skip(".") {
		return Table{Schema: name, Name: l.next().text}
	}
	return Table{Schema: schema, Name: name}
}

func (l *lexer) skipBlanks() {
	for {
		l.rest = bytes.TrimLeft(l.rest, " \t\r\n\f\v")
		switch {
		case l.startsWith("/*!"):
			l.rest = bytes.TrimLeft(l.rest[3:], "0123456789")
		case l.startsWith("*/"):
			l.rest = l.rest[2:]
		case l.startsWith("/*"):
			_, l.rest, _ = bytes.Cut(l.rest[2:], []byte("*/"))
		case l.startsWith("#"), l.startsWith("--") && (len(l.rest) == 2 || l.rest[2] <= ' '):
			_, l.rest, _ = bytes.Cut(l.rest, []byte("\n"))
		default:
			return
		}
	}
}

func (l *lexer) startsWith(prefix string) bool {
	return len(l.rest) >= len(prefix) && string(l.rest[:len(prefix)]) == prefix
}

func (l *lexer) quoted(quote byte) token {
	isName := quote == '`' || quote == '"' && l.mode&modeANSIQuotes != 0
	escapes := !isName && l.mode&modeNoBackslashEscapes == 0
	var text []byte
	i := 1
	for ; i < len(l.rest); i++ {
		c, more := l.rest[i], i+1 < len(l.rest)
		escape := c == '\\' && escapes && more
		if escape || c == quote && more && l.rest[i+1] == quote {
			i++
		} else if c == quote {
			break
		}
		text = append(text, l.rest[i])
	}
	l.rest = l.rest[min(i+1, len(l.rest)):]
	return token{kind: tokenQuoted, text: string(text)}
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
