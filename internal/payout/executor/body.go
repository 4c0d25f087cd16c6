package executor

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/binlane/binlane/internal/payout/template"
)

// Node is a part of a body's template: an Object, an Array, a String or a Literal.
type Node interface {
	compile(scope template.Scope, path []string) (bodyTemplate, error)
}

// Object is a JSON object whose members keep their order.
type Object []Member

// Member is one member of an Object. Its name is plain text, not a template.
type Member struct {
	Name  string
	Value Node
}

// Array is a JSON array.
type Array []Node

// String is a template. If it is exactly one placeholder it gives that value's JSON form, and
// otherwise a JSON string. A ${NAME} or ${file:PATH} in it is a variable, which is read only when the call is sent.
type String string

// Literal is JSON that is sent as it is written, such as 100, true or null.
type Literal string

// A bodyTemplate appends its part of a stored body for a row.
type bodyTemplate func(out []byte, row Values) ([]byte, error)

func parseJSONBody(body Node, scope template.Scope) (bodyTemplate, error) {
	if body == nil {
		return defaultBody, nil
	}
	if text, ok := body.(String); ok {
		// JSON pasted in as text would otherwise be sent as one quoted string.
		t, err := parseTemplate(string(text), scope, "body")
		if _, sole := t.Sole(); err != nil || !sole {
			return nil, mistake(`this is text, not JSON structure; write a mapping such as {transferNo: "{id}"} `+
				`without quotes around it, or one placeholder for a JSON column in source.fields; for XML, set format: xml`, "body")
		}
	}
	return body.compile(scope, []string{"body"})
}

func defaultBody(out []byte, row Values) ([]byte, error) {
	out = template.AppendString(append(out, `{"transfer_id":`...), row.ID)
	out = template.AppendString(append(out, `,"user_id":`...), row.User)
	return append(append(append(out, `,"fields":`...), row.Fields...), '}'), nil
}

func (o Object) compile(scope template.Scope, path []string) (bodyTemplate, error) {
	items := make([]item, len(o))
	for i, member := range o {
		value, err := compileChild(member.Value, scope, path, member.Name)
		if err != nil {
			return nil, err
		}
		items[i] = item{label: append(template.AppendString(nil, member.Name), ':'), value: value}
	}
	return join("{", items, ',', "}"), nil
}

func (a Array) compile(scope template.Scope, path []string) (bodyTemplate, error) {
	items := make([]item, len(a))
	for i, element := range a {
		value, err := compileChild(element, scope, path, strconv.Itoa(i))
		if err != nil {
			return nil, err
		}
		items[i] = item{value: value}
	}
	return join("[", items, ',', "]"), nil
}

func (s String) compile(scope template.Scope, path []string) (bodyTemplate, error) {
	text, err := s.parse(scope, path)
	if err != nil {
		return nil, err
	}
	if p, sole := text.sole(); sole {
		return func(out []byte, row Values) ([]byte, error) { return row.AppendJSON(out, p) }, nil
	}
	return join(`"`, []item{{value: text.escaped(escapeJSON).append}}, 0, `"`), nil
}

func (l Literal) compile(_ template.Scope, path []string) (bodyTemplate, error) {
	if !json.Valid([]byte(l)) {
		return nil, mistake("this is not valid JSON; use a number, true, false or null", path...)
	}
	return func(out []byte, _ Values) ([]byte, error) { return append(out, l...), nil }, nil
}

// variables returns the names of those in it.
func (s String) variables() (names []string) {
	for _, match := range variablePattern.FindAllStringSubmatch(string(s), -1) {
		names = append(names, match[1])
	}
	return names
}

func compileChild(child Node, scope template.Scope, parent []string, step string) (bodyTemplate, error) {
	path := append(slices.Clip(parent), step)
	if child == nil {
		return nil, mistake("the value is missing; use null to send none", path...)
	}
	return child.compile(scope, path)
}

// An item is a member of an object, labelled `"name":`, an element of an array, with no label, or a form's pair.
type item struct {
	label []byte
	value bodyTemplate
}

func join(opening string, items []item, separator byte, closing string) bodyTemplate {
	return func(out []byte, row Values) ([]byte, error) {
		out = append(out, opening...)
		for i, item := range items {
			if i > 0 {
				out = append(out, separator)
			}
			var err error
			if out, err = item.value(append(out, item.label...), row); err != nil {
				return nil, err
			}
			if len(out) > template.Limit {
				return nil, template.ErrTooLarge
			}
		}
		return append(out, closing...), nil
	}
}

// escapeJSON is for a part of a JSON string.
func escapeJSON(text string) (string, error) {
	quoted := template.AppendString(nil, text)
	return string(quoted[1 : len(quoted)-1]), nil
}
