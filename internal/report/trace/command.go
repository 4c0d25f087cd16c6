package trace

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/binlane/binlane/internal/payout/diagnosis"
)

// waitFor tells of a condition of the pipeline, with its commands.
func (s *Settings) waitFor(cause Cause, c *diagnosis.Condition) Wait {
	w := Wait{Cause: cause, Detail: c.Detail}
	if c.Destination != "" {
		w.Detail = "for the destination " + name(c.Destination) + ", " + w.Detail
	}
	if c.Advice != "" {
		w.Detail += "; " + c.Advice
	}
	for _, command := range c.Commands {
		w.Fixes = append(w.Fixes, s.fix(command.When, command.Args...)...)
	}
	return w
}

// fix returns the command with these words, or none if one of them cannot be passed to a program.
// A shell would cut a word at its NUL, and so name another transfer.
func (s *Settings) fix(when string, words ...string) []Fix {
	words = slices.Concat([]string{"binlane"}, s.Flags, words)
	for i, word := range words {
		if strings.ContainsRune(word, 0) {
			return nil
		}
		words[i] = quote(word)
	}
	return []Fix{{when, strings.Join(words, " ")}}
}

// decide is fix for a command that takes an id, which must not pass for a flag.
func (s *Settings) decide(when, verb, id string, flags ...string) []Fix {
	if strings.HasPrefix(id, "-") {
		return s.fix(when, slices.Concat([]string{verb}, flags, []string{"--", id})...)
	}
	return s.fix(when, slices.Concat([]string{verb, id}, flags)...)
}

var bare = regexp.MustCompile(`^[A-Za-z0-9_./:@+-]+$`)

// quote keeps backslashes out of single quotes, since fish reads them there. What a terminal
// would act on is written as $'\ooo', which a shell that lacks that form takes for harmless text.
func quote(word string) string {
	switch {
	case bare.MatchString(word):
		return word
	case utf8.ValidString(word) && !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(word) + "'"
	}
	var escaped strings.Builder
	for _, b := range []byte(word) {
		if bare.Match([]byte{b}) {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, `\%03o`, b)
		}
	}
	return "$'" + escaped.String() + "'"
}
