package statement

import (
	"bytes"
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	tokenEnd    tokenKind = iota
	tokenWord             // a keyword or a bare name
	tokenName             // a name that cannot be a keyword: it is quoted, or follows a dot
	tokenString           // in quotes
	tokenNumber           // also 0x41 and 0b1
	tokenMark             // one character of punctuation
)

type token struct {
	kind tokenKind
	text []byte // with its quotes
}

// is compares a keyword or a symbol with one in upper case.
func (t token) is(keyword string) bool {
	return (t.kind == tokenWord || t.kind == tokenMark) && len(t.text) == len(keyword) && strings.EqualFold(string(t.text), keyword)
}

// lexer splits SQL into tokens as the server did. It drops comments, and reads into those that the
// server executed.
type lexer struct {
	rest    []byte
	mode    sqlMode
	charset string // the client's
	mariaDB bool
	version int

	from      []byte // rest as it was before the last token
	executing bool   // inside /*! ... */
	named     bool   // the last token may be a name
	qualified bool   // the last token was a dot that directly followed a name
}

func (l *lexer) next() token {
	before := len(l.rest)
	l.skipBlanks()
	l.from = l.rest
	if len(l.rest) == 0 {
		return token{}
	}
	adjacent := before == len(l.rest)
	kind, length := l.measure(l.qualified && adjacent)
	t := token{kind, l.rest[:length]}
	l.rest = l.rest[length:]
	l.qualified = l.named && adjacent && t.is(".")
	l.named = kind == tokenWord || kind == tokenName
	return t
}

func (l *lexer) measure(qualified bool) (tokenKind, int) {
	switch first := l.rest[0]; {
	case first == '`', first == '"' && l.mode&modeANSIQuotes != 0, first == '[' && l.mariaDB && l.mode&modeMSSQL != 0:
		return tokenName, l.quotedLength(false)
	case first == '\'', first == '"':
		return tokenString, l.quotedLength(l.mode&modeNoBackslashEscapes == 0)
	case !isWordByte(first):
		return tokenMark, 1
	case qualified:
		return tokenName, l.wordLength()
	}
	if length := l.numberLength(); length > 0 {
		return tokenNumber, length
	}
	return tokenWord, l.wordLength()
}

func (l *lexer) wordLength() int {
	length := 0
	for length < len(l.rest) && isWordByte(l.rest[length]) && !l.isBlank(l.rest[length]) {
		length += l.width(l.rest[length:])
	}
	return length
}

const digits = "0123456789"

// numberLength returns 0 for a name, which may start with digits too.
func (l *lexer) numberLength() int {
	span := func(from int, set string) int {
		for from < len(l.rest) && strings.IndexByte(set, l.rest[from]) >= 0 {
			from++
		}
		return from
	}
	has := func(at int, set string) bool { return at < len(l.rest) && strings.IndexByte(set, l.rest[at]) >= 0 }
	whole := span(0, digits)
	if whole == 0 {
		return 0
	}
	end := whole
	if has(end, ".") {
		end = span(end+1, digits)
	}
	if has(end, "eE") && has(end+1, digits) || has(end, "eE") && has(end+1, "+-") && has(end+2, digits) {
		end = span(end+2, digits)
	}
	switch {
	case end > whole:
		return end
	case l.startsWith("0x") && has(2, digits+"abcdefABCDEF"):
		end = span(2, digits+"abcdefABCDEF")
	case l.startsWith("0b") && has(2, "01"):
		end = span(2, "01")
	}
	if end < len(l.rest) && isWordByte(l.rest[end]) && !l.isBlank(l.rest[end]) {
		return 0
	}
	return end
}

func (l *lexer) quotedLength(escapes bool) int {
	quote := closing(l.rest[0])
	for i := 1; i < len(l.rest); {
		switch c := l.rest[i]; {
		case c == '\\' && escapes, c == quote && i+1 < len(l.rest) && l.rest[i+1] == quote:
			i += 2
		case c == quote:
			return i + 1
		default:
			i += l.width(l.rest[i:])
		}
	}
	return len(l.rest)
}

func closing(quote byte) byte {
	if quote == '[' {
		return ']'
	}
	return quote
}

// unquote returns what a name or a string stands for, in the client's character set.
func (l *lexer) unquote(t token) []byte {
	if len(t.text) < 2 || isWordByte(t.text[0]) {
		return t.text
	}
	escapes := t.kind == tokenString && l.mode&modeNoBackslashEscapes == 0
	var value []byte
	for rest := t.text[1 : len(t.text)-1]; len(rest) > 0; {
		length := l.width(rest)
		switch c := rest[0]; {
		case len(rest) > 1 && c == '\\' && escapes:
			value, length = appendEscaped(value, rest[1]), 2
		case len(rest) > 1 && c == closing(t.text[0]):
			value, length = append(value, c), 2
		default:
			value = append(value, rest[:length]...)
		}
		rest = rest[length:]
	}
	return value
}

func appendEscaped(dst []byte, c byte) []byte {
	if i := strings.IndexByte("0bnrtZ", c); i >= 0 {
		return append(dst, "\x00\b\n\r\t\x1a"[i])
	}
	if c == '%' || c == '_' { // kept for LIKE
		dst = append(dst, '\\')
	}
	return append(dst, c)
}

// width is 2 for a character whose second byte could pass for a backslash, a backquote or another
// symbol. Every other character is safe to read a byte at a time.
func (l *lexer) width(text []byte) int {
	if text[0] <= 0x80 || len(text) < 2 || text[1] < 0x40 || text[1] == 0x7F || text[1] == 0xFF {
		return 1
	}
	var pair bool
	switch lead, trail := text[0], text[1]; l.charset {
	case "sjis", "cp932":
		pair = (lead <= 0x9F || 0xE0 <= lead && lead <= 0xFC) && trail <= 0xFC
	case "gbk", "gb18030":
		pair = lead <= 0xFE
	case "big5":
		pair = 0xA1 <= lead && lead <= 0xF9 && (trail < 0x7F || trail >= 0xA1)
	}
	if pair {
		return 2
	}
	return 1
}

func (l *lexer) isBlank(c byte) bool {
	if c < 0x80 {
		return c == ' ' || '\t' <= c && c <= '\r'
	}
	// These have a no-break space, which separates words like any other.
	switch l.charset {
	case "latin1", "latin2", "latin5", "latin7", "cp1250", "greek", "hebrew", "dec8", "armscii8", "geostd8":
		return c == 0xA0
	case "cp852", "cp866", "keybcs2":
		return c == 0xFF
	}
	return false
}

func (l *lexer) skipBlanks() {
	for len(l.rest) > 0 {
		switch {
		case l.isBlank(l.rest[0]):
			l.rest = l.rest[1:]
		case l.startsWith("/*!"):
			l.versionComment(l.rest[3:], false)
		case l.startsWith("/*M!") && l.mariaDB:
			l.versionComment(l.rest[4:], true)
		case l.startsWith("/*"):
			_, l.rest, _ = bytes.Cut(l.rest[2:], []byte("*/"))
		case l.startsWith("*/") && l.executing:
			l.rest, l.executing = l.rest[2:], false
		case l.startsWith("#"), l.startsWith("--") && (len(l.rest) == 2 || l.rest[2] <= ' ' || l.rest[2] == 0x7F || l.isBlank(l.rest[2])):
			_, l.rest, _ = bytes.Cut(l.rest, []byte("\n"))
		default:
			return
		}
	}
}

// versionComment enters a comment or steps over it. inside follows its exclamation mark.
func (l *lexer) versionComment(inside []byte, forMariaDB bool) {
	head := inside[:min(len(inside), 6)]
	length := len(head) - len(bytes.TrimLeft(head, digits))
	if length == 6 && !l.mariaDB && (l.version < 80034 || len(inside) == 6 || !l.isBlank(inside[6])) {
		length = 5
	}
	if length < 5 {
		length = 0
	}
	version, _ := strconv.Atoi(string(inside[:length])) // without digits it is 0
	l.rest = inside[length:]
	onlyMySQL := !forMariaDB && 50700 <= version && version <= 99999
	if version <= l.version && (!l.mariaDB || !onlyMySQL) {
		l.executing = true
		return
	}
	// Such a comment may have others in it.
	for len(l.rest) > 0 && !l.startsWith("*/") {
		if l.startsWith("/*") {
			_, l.rest, _ = bytes.Cut(l.rest[2:], []byte("*/"))
		} else {
			l.rest = l.rest[1:]
		}
	}
	l.rest = bytes.TrimPrefix(l.rest, []byte("*/"))
}

func (l *lexer) startsWith(prefix string) bool {
	return len(l.rest) >= len(prefix) && string(l.rest[:len(prefix)]) == prefix
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
