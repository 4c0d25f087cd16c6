package source

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

const (
	sqlText       = `'(?:[^'\\]|''|\\[^'])*'`
	sqlQuotedName = "`(?:[^`]|``)+`" + `|"(?:[^"\\]|"")*"`
	sqlWord       = `[\w$\x{80}-\x{10FFFF}]+`
)

var (
	sqlToken = regexp.MustCompile(`^\s*(?:` + sqlText + `|(` + sqlQuotedName + `)|(` + sqlWord + `)|(--|/\*|[-+*/%<>=!&|^~(),.]))`)

	errUnmatched = errors.New("its parentheses do not match; close each one that is opened")
)

// token is a piece of the SQL in a configuration. That of a text in quotes is empty.
type token struct {
	// word is a keyword, a number or a name, without its quotes.
	word   string
	quoted bool
	sign   string
}

// keyword returns the word in upper case, or "" if quotes make it a name.
func (t token) keyword() string {
	if t.quoted {
		return ""
	}
	return strings.ToUpper(t.word)
}

// tokenize refuses SQL that could reach beyond parentheses around it, in any SQL mode. want says what to write.
func tokenize(text, want string) (tokens []token, err error) {
	depth := 0
	for rest := strings.TrimSpace(text); rest != ""; {
		match := sqlToken.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf(`it holds a ";", "@", "#", "?" or "\'", or a quote that is not closed; write %s, with '' for a quote inside text`, want)
		}
		t := token{word: match[2], quoted: match[1] != "", sign: match[3]}
		if t.quoted {
			t.word = dbserver.ParseNames(match[1])[0]
		}
		switch t.sign {
		case "--", "/*":
			return nil, errors.New("it holds an SQL comment; write that as a YAML comment, after #")
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth < 0 {
			return nil, errUnmatched
		}
		tokens = append(tokens, t)
		rest = rest[len(match[0]):]
	}
	if depth != 0 {
		return nil, errUnmatched
	}
	return tokens, nil
}
