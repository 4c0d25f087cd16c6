package executor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// literalBrace stands for "{". The more usual "{{" would let "{{id}}" pass as plain text.
const literalBrace = "{{}"

const fieldPrefix = "fields."

// expandedLimit bounds a body's bytes. It also stops a template that repeats a large field before that has used up the memory.
const expandedLimit = 1 << 20

var errTooLarge = errors.New("it would be over 1 MB")

// Escape returns the template that stands for exactly this text.
func Escape(text string) string {
	return strings.ReplaceAll(text, "{", literalBrace)
}

type placeholder struct {
	name   string // id, user, key or fields.NAME
	number bool
}

func (p placeholder) String() string {
	if p.number {
		return "{" + p.name + "|number}"
	}
	return "{" + p.name + "}"
}

// A template is text around placeholders: literals[i] comes before placeholders[i], and one more
// literal ends it.
type template struct {
	literals     []string
	placeholders []placeholder
}

// parseTemplate parses text, which stands at path in the configuration.
func parseTemplate(text string, fields []string, path ...string) (template, error) {
	var t template
	var literal strings.Builder
	for {
		before, rest, found := strings.Cut(text, "{")
		literal.WriteString(before)
		if !found {
			t.literals = append(t.literals, literal.String())
			return t, nil
		}
		inside, after, closed := strings.Cut(rest, "}")
		if !closed {
			return template{}, mistake(`a "{" is never closed; add the "}", or write {{} for a literal brace`, path...)
		}
		text = after
		if inside == "{" {
			literal.WriteString("{")
			continue
		}
		p, problem := parsePlaceholder(inside, fields)
		if problem != "" {
			err := &ConfigError{Path: slices.Clone(path), Problem: problem}
			// In a header, stray braces may well be the middle of a token.
			if path[0] != "headers" || strings.HasPrefix(inside, fieldPrefix) {
				err.Placeholder = "{" + inside + "}"
			}
			return template{}, err
		}
		t.placeholders = append(t.placeholders, p)
		t.literals = append(t.literals, literal.String())
		literal.Reset()
	}
}

func parsePlaceholder(inside string, fields []string) (p placeholder, problem string) {
	name, filter, filtered := strings.Cut(inside, "|")
	field, isField := strings.CutPrefix(name, fieldPrefix)
	switch {
	case isField && !slices.Contains(fields, field):
		return p, "the field is not in source.fields; add it there, or spell it as it is spelled there"
	case !isField && name != "id" && name != "user" && name != "key":
		return p, "unknown placeholder; use {id}, {user}, {key} or {fields.NAME}, or write {{} for a literal brace"
	case filtered && filter != "number":
		return p, "unknown filter; the only one is |number"
	}
	return placeholder{name: name, number: filtered}, ""
}

// sole returns the placeholder of a template that is nothing else.
func (t template) sole() (placeholder, bool) {
	if len(t.placeholders) != 1 || t.literals[0] != "" || t.literals[1] != "" {
		return placeholder{}, false
	}
	return t.placeholders[0], true
}

func (t template) uses(name string) bool {
	return slices.ContainsFunc(t.placeholders, func(p placeholder) bool { return p.name == name })
}

// equal ignores |number, which changes nothing in text.
func (t template) equal(other template) bool {
	return slices.Equal(t.literals, other.literals) &&
		slices.EqualFunc(t.placeholders, other.placeholders, func(a, b placeholder) bool { return a.name == b.name })
}

// An escaper fits a value to the place where it stands. Its error completes "{id} ...".
type escaper func(text string) (string, error)

func verbatim(text string) (string, error) { return text, nil }

func (t template) expand(row row, escape escaper) (string, error) {
	var out strings.Builder
	for i, p := range t.placeholders {
		text, err := row.text(p)
		if err != nil {
			return "", err
		}
		if text, err = escape(text); err != nil {
			return "", fmt.Errorf("%s %w", p, err)
		}
		out.WriteString(t.literals[i])
		out.WriteString(text)
		if out.Len() > expandedLimit {
			return "", errTooLarge
		}
	}
	out.WriteString(t.literals[len(t.placeholders)])
	return out.String(), nil
}
