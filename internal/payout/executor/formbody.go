package executor

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/binlane/binlane/internal/payout/template"
)

func escapeForm(text string) (string, error) { return url.QueryEscape(text), nil }

// A form collects the pairs of a body.
type form struct {
	scope template.Scope
	pairs []item
}

func parseFormBody(body Node, scope template.Scope) (bodyTemplate, error) {
	object, isObject := body.(Object)
	if !isObject {
		return nil, mistake(`a form is made of names and values; set body to a mapping such as {transferNo: "{id}"}`, "body")
	}
	f := form{scope: scope}
	for _, member := range object {
		if err := f.add(member.Name, member.Value, []string{"body", member.Name}); err != nil {
			return nil, err
		}
	}
	// A proxy may send a request without a body again, unseen.
	if len(f.pairs) == 0 {
		return nil, mistake(`the form is empty; give it a value such as {transferNo: "{id}"}`, "body")
	}
	return join("", f.pairs, '&', ""), nil
}

// add writes a mapping as name[member], and a list by repeating the name, or as name[0] if its items have parts.
func (f *form) add(name string, node Node, path []string) (err error) {
	var text bodyText
	switch node := node.(type) {
	case Object:
		for _, member := range node {
			if err := f.add(name+"["+member.Name+"]", member.Value, append(slices.Clip(path), member.Name)); err != nil {
				return err
			}
		}
		return nil
	case Array:
		for i, element := range node {
			index, elementName := strconv.Itoa(i), name
			switch element.(type) {
			case Object, Array:
				elementName += "[" + index + "]"
			}
			if err := f.add(elementName, element, append(slices.Clip(path), index)); err != nil {
				return err
			}
		}
		return nil
	case String:
		if text, err = node.parse(f.scope, path); err != nil {
			return err
		}
	case Literal:
		text.literals = []string{string(node)}
	}
	if node == nil || node == Literal("null") {
		return mistake(`a form has no null; write "" for an empty value, or remove the name`, path...)
	}
	f.pairs = append(f.pairs, item{label: []byte(url.QueryEscape(name) + "="), value: text.escaped(escapeForm).append})
	return nil
}
