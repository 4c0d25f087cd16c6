package executor

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strconv"
	"strings"
)

const (
	// deepestElement bounds how far an answer's elements nest.
	deepestElement = 100
	xmlSpace       = " \t\r\n"
	notXML         = "the answer is not well-formed XML, or uses an entity of its own"
)

// An element has local names only. A service may change its prefixes at will.
type element struct {
	name       string
	attributes []xml.Attr
	children   []*element
	text       []byte
}

// parseXML returns an element whose one child is the root. encoding/xml loads nothing, and fails at any entity but XML's own five.
func parseXML(text string) (top *element, obstacle string) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	top = &element{}
	open := []*element{top}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(top.children) == 1 && top.trimmed() == "" {
			return top, ""
		}
		if err != nil {
			return nil, notXML
		}
		parent := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			if len(open) > deepestElement {
				return nil, "the answer's elements nest over 100 deep"
			}
			child := &element{name: token.Name.Local, attributes: token.Attr}
			parent.children = append(parent.children, child)
			open = append(open, child)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			parent.text = append(parent.text, token...)
		case xml.Directive:
			// Declarations can give attributes values that the elements do not show.
			if bytes.ContainsRune(token, '[') {
				return nil, "the answer's DOCTYPE has declarations, which binlane does not read"
			}
		}
	}
}

func (e *element) trimmed() string { return strings.Trim(string(e.text), xmlSpace) }

// step returns the children, or for "@name" the attributes, that have a name.
func (e *element) step(name string) (found []*element) {
	name, isAttribute := strings.CutPrefix(name, "@")
	if _, local, prefixed := strings.Cut(name, ":"); prefixed {
		name = local
	}
	if isAttribute {
		for _, a := range e.attributes {
			if a.Name.Local == name && a.Name.Space != "xmlns" {
				found = append(found, &element{text: []byte(a.Value)})
			}
		}
		return found
	}
	for _, child := range e.children {
		if child.name == name {
			found = append(found, child)
		}
	}
	return found
}

// findXML returns the text at a path, or the obstacle to knowing it. A number picks one of the
// elements that the step before has found. An element that holds others has no text.
func (r *reading) findXML(steps []string) (text string, exists bool, obstacle string) {
	const repeated = "the answer has the same element or attribute twice, and the path has no index for it"
	top, obstacle := r.xml.from(r.text, parseXML)
	if obstacle != "" {
		return "", false, obstacle
	}
	found := []*element{top}
	for _, step := range steps {
		index, err := strconv.ParseUint(step, 10, 31)
		switch {
		case err == nil && int(index) < len(found):
			found = found[index : index+1]
		case err == nil || len(found) == 0:
			return "", false, ""
		case len(found) > 1:
			return "", false, repeated
		default:
			found = found[0].step(step)
		}
	}
	switch {
	case len(found) > 1:
		return "", false, repeated
	case len(found) == 0 || len(found[0].children) > 0:
		return "", false, ""
	}
	return found[0].trimmed(), true, ""
}

func xmlCondition(steps []string, want string) condition {
	return func(r *reading) (bool, string) {
		text, exists, obstacle := r.findXML(steps)
		if !exists {
			return false, obstacle
		}
		return sameText(text, want)
	}
}
