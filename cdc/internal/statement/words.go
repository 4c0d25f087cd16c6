package statement

import (
	"bytes"
	"iter"
	"math"
	"slices"
	"strings"
)

// Word is a keyword or an identifier.
type Word struct {
	// Text is in UTF-8 and without quotes. It has U+FFFD for what could not be converted.
	Text string
	// Call is true if a parenthesis follows.
	Call bool
}

// Words yields the statement's keywords and identifiers, but not its strings, numbers or comments.
func (s *Statement) Words() iter.Seq[Word] {
	return func(yield func(Word) bool) {
		l := s.lexer()
		l.words(yield)
	}
}

// Words yields the words in the body of a trigger, view or routine, some perhaps twice. Its sql_mode is
// not known, so "x" is an identifier, and a backslash is read in each way that it can be.
//
// information_schema shows a body's strings with their escapes undone, so a quote in one seems to end it. If
// the quotes look to be out of step, the words in strings and comments are yielded too.
func Words(sql string) iter.Seq[Word] {
	reading := func(text string, mode sqlMode) lexer {
		return lexer{rest: []byte(text), mode: mode, charset: "utf8mb4", version: math.MaxInt}
	}
	readings := []lexer{reading(sql, modeANSIQuotes|modeNoBackslashEscapes)}
	if strings.Contains(sql, `\`) {
		readings = append(readings, reading(sql, modeANSIQuotes), reading(sql, 0))
	}
	if !slices.ContainsFunc(readings, lexer.inStep) {
		readings = append(readings, reading(unhide.Replace(sql), 0))
	}
	return func(yield func(Word) bool) {
		for _, l := range readings {
			if !l.words(yield) {
				return
			}
		}
	}
}

// unhide takes out what starts a string or a comment.
var unhide = strings.NewReplacer("'", " ", `"`, " ", "#", " ", "--", " ", "/*", " ")

// inStep reports whether every string is closed, has no doubled quote, and is neither run together with
// a word nor next to another string, and whether no comment has a quote.
func (l lexer) inStep() bool {
	quotes := func(text []byte) int { return bytes.Count(text, []byte(`'`)) + bytes.Count(text, []byte(`"`)) }
	var previous token
	inComments := quotes(l.rest)
	for t := l.next(); t.kind != tokenEnd; previous, t = t, l.next() {
		inComments -= quotes(t.text)
		quote := t.text[0]
		if quote != '\'' && quote != '"' {
			continue
		}
		inside, closed := bytes.CutSuffix(t.text[1:], t.text[:1])
		if !closed || bytes.Contains(inside, []byte{quote, quote}) || previous.kind == tokenString || len(l.rest) > 0 && isWordByte(l.rest[0]) {
			return false
		}
	}
	return inComments == 0
}

// words returns false if yield did.
func (l *lexer) words(yield func(Word) bool) bool {
	for t := l.next(); t.kind != tokenEnd; {
		following := l.next()
		if t.kind == tokenWord || t.kind == tokenName {
			text, _ := l.toUTF8(l.unquote(t))
			if !yield(Word{text, following.is("(")}) {
				return false
			}
		}
		t = following
	}
	return true
}
