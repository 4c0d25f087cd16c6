package diagnosis

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Choice is a command that runs as it is copied, and when it is the right one. Its JSON form is documented.
type Choice struct {
	When    string `json:"when"`
	Command string `json:"command"`
}

// Shell writes one pipeline's commands, each as a line that a shell splits into the intended words.
type Shell struct {
	// Flags go into each command, as --config does.
	Flags []string
}

// Offer returns the command with these words, or none if one of them cannot be passed to a program.
// A shell would cut a word at its NUL, and so name another transfer.
func (s Shell) Offer(when string, words ...string) []Choice {
	words = slices.Concat([]string{"binlane"}, s.Flags, words)
	for i, word := range words {
		if strings.ContainsRune(word, 0) {
			return nil
		}
		words[i] = quote(word)
	}
	return []Choice{{when, strings.Join(words, " ")}}
}

// OfferFor is Offer for a command that takes an id, which must not pass for a flag.
func (s Shell) OfferFor(when, verb, id string, flags ...string) []Choice {
	if id == "-" { // which stands for standard input, also after --
		choices := s.Offer(when, slices.Concat([]string{verb, id}, flags)...)
		for i := range choices {
			choices[i].Command = "echo - | " + choices[i].Command
		}
		return choices
	}
	if strings.HasPrefix(id, "-") {
		return s.Offer(when, slices.Concat([]string{verb}, flags, []string{"--", id})...)
	}
	return s.Offer(when, slices.Concat([]string{verb, id}, flags)...)
}

// OfCondition returns the condition's commands.
func (s Shell) OfCondition(c *Condition) (choices []Choice) {
	for _, command := range c.Commands {
		choices = append(choices, s.Offer(command.When, command.Args...)...)
	}
	return choices
}

var unquoted = regexp.MustCompile(`^[A-Za-z0-9_./:@+,-]+$`)

// quote keeps backslashes out of single quotes, since fish reads them there. What a terminal
// would act on is written as $'\ooo', which a shell that lacks that form takes for harmless text.
func quote(word string) string {
	switch {
	case unquoted.MatchString(word):
		return word
	case utf8.ValidString(word) && !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(word) + "'"
	}
	var escaped strings.Builder
	for _, b := range []byte(word) {
		if unquoted.Match([]byte{b}) {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, `\%03o`, b)
		}
	}
	return "$'" + escaped.String() + "'"
}

// Word writes a row's text so that a sentence shows where it ends.
func Word(text string) string {
	if unquoted.MatchString(text) && !strings.Contains(text, ",") {
		return text
	}
	return fmt.Sprintf("%q", text)
}
