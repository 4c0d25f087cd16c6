package statement

import (
	"iter"
	"math"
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

// Words yields the words in the body of a trigger, view or routine, whose sql_mode is not known. So
// "x" is an identifier, and a body with a backslash is read once for each meaning that it can have.
func Words(sql string) iter.Seq[Word] {
	modes := []sqlMode{modeANSIQuotes}
	if strings.Contains(sql, `\`) {
		modes = append(modes, modeANSIQuotes|modeNoBackslashEscapes, 0)
	}
	return func(yield func(Word) bool) {
		for _, mode := range modes {
			l := lexer{rest: []byte(sql), mode: mode, charset: "utf8mb4", version: math.MaxInt}
			if !l.words(yield) {
				return
			}
		}
	}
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
