// Package template is the one language in which calls and writeback name values: text with placeholders, as in "payout {id}".
//
// Its invariants:
//
//   - It has no I/O and no clock.
//   - A value is never parsed as a template.
//   - An error names a placeholder, and never holds its value.
package template

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// literalBrace stands for "{". The more usual "{{" would let "{{id}}" pass as plain text.
const literalBrace = "{{}"

// Limit bounds what a template gives, in bytes. It stops one that repeats a large field before that has used up the memory.
const Limit = 1 << 20

// ErrTooLarge means that a template would give more than Limit.
var ErrTooLarge = errors.New("it would be over 1 MB")

// Escape returns the template that stands for exactly this text.
func Escape(text string) string {
	return strings.ReplaceAll(text, "{", literalBrace)
}

// Template is text around placeholders: Literals[i] comes before Placeholders[i], and one more literal ends it.
type Template struct {
	Literals     []string
	Placeholders []Placeholder
}

// SyntaxError is a mistake in a template.
type SyntaxError struct {
	// Placeholder is the one at fault as it was written, with its braces, or "".
	Placeholder string
	// Problem gives the cause and the fix. It quotes nothing from the template.
	Problem string
}

func (e *SyntaxError) Error() string {
	if e.Placeholder == "" {
		return e.Problem
	}
	return fmt.Sprintf("%q: %s", e.Placeholder, e.Problem)
}

// Parse accepts the placeholders that scope allows. An error is a *SyntaxError.
func Parse(text string, scope Scope) (Template, error) {
	var t Template
	var literal strings.Builder
	for {
		before, rest, found := strings.Cut(text, "{")
		literal.WriteString(before)
		if !found {
			t.Literals = append(t.Literals, literal.String())
			return t, nil
		}
		inside, after, closed := strings.Cut(rest, "}")
		if !closed {
			return Template{}, &SyntaxError{Problem: `a "{" is never closed; add the "}", or write {{} for a literal brace`}
		}
		text = after
		if inside == "{" {
			literal.WriteString("{")
			continue
		}
		p, problem := scope.parse(inside)
		if problem != "" {
			return Template{}, &SyntaxError{Placeholder: "{" + inside + "}", Problem: problem}
		}
		t.Placeholders = append(t.Placeholders, p)
		t.Literals = append(t.Literals, literal.String())
		literal.Reset()
	}
}

// Sole returns the placeholder of a template that is nothing else.
func (t Template) Sole() (Placeholder, bool) {
	if len(t.Placeholders) != 1 || t.Literals[0] != "" || t.Literals[1] != "" {
		return Placeholder{}, false
	}
	return t.Placeholders[0], true
}

// Uses reports whether the template has a placeholder of this kind.
func (t Template) Uses(kind Kind) bool {
	return slices.ContainsFunc(t.Placeholders, func(p Placeholder) bool { return p.Kind == kind })
}

// AnswerPaths returns the paths that the templates want from an answer, sorted and each once. The path of {answer} is "".
func AnswerPaths(templates ...Template) []string {
	var paths []string
	for _, t := range templates {
		for _, p := range t.Placeholders {
			if p.Kind == Answer {
				paths = append(paths, p.Path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Equal ignores filters, since |number changes nothing in text.
func (t Template) Equal(other Template) bool {
	return slices.Equal(t.Literals, other.Literals) &&
		slices.EqualFunc(t.Placeholders, other.Placeholders, func(a, b Placeholder) bool { return a.Kind == b.Kind && a.Path == b.Path })
}

// An Escaper fits a value to the place where it stands. Its error completes "{id} ...".
type Escaper func(text string) (string, error)

// Verbatim is the Escaper that changes nothing.
func Verbatim(text string) (string, error) { return text, nil }

// Expand returns the template's text, with each value escaped.
func (t Template) Expand(v Values, escape Escaper) (string, error) {
	var out strings.Builder
	for i, p := range t.Placeholders {
		text, err := v.Escaped(p, escape)
		if err != nil {
			return "", err
		}
		out.WriteString(t.Literals[i])
		out.WriteString(text)
		if out.Len() > Limit {
			return "", ErrTooLarge
		}
	}
	out.WriteString(t.Literals[len(t.Placeholders)])
	return out.String(), nil
}
