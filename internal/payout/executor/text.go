package executor

import (
	"github.com/binlane/binlane/internal/payout/template"
)

// A bodyText is a parsed String: literals[i] comes before holes[i], and one more literal ends it.
type bodyText struct {
	literals []string
	holes    []hole
}

// A hole is the place of a placeholder or of a variable.
type hole struct {
	placeholder template.Placeholder
	// variable is "" for a placeholder.
	variable string
	// escape is for a placeholder's value. A variable is escaped when the call is sent.
	escape template.Escaper
}

func (s String) parse(scope template.Scope, path []string) (bodyText, error) {
	var text bodyText
	names := s.variables()
	for i, piece := range variablePattern.Split(string(s), -1) {
		t, err := parseTemplate(piece, scope, path...)
		if err != nil {
			return bodyText{}, err
		}
		text.literals = append(text.literals, t.Literals...)
		for _, p := range t.Placeholders {
			text.holes = append(text.holes, hole{placeholder: p})
		}
		if i < len(names) {
			text.holes = append(text.holes, hole{variable: names[i]})
		}
	}
	return text, nil
}

// sole returns the placeholder of a text that is nothing else.
func (t bodyText) sole() (template.Placeholder, bool) {
	if len(t.holes) != 1 || t.holes[0].variable != "" || t.literals[0] != "" || t.literals[1] != "" {
		return template.Placeholder{}, false
	}
	return t.holes[0].placeholder, true
}

// escaped makes all of the text one string of a format. escape must take any text.
func (t bodyText) escaped(escape template.Escaper) bodyText {
	for i, literal := range t.literals {
		t.literals[i], _ = escape(literal)
	}
	for i := range t.holes {
		t.holes[i].escape = escape
	}
	return t
}

// append is a bodyTemplate.
func (t bodyText) append(out []byte, row Values) ([]byte, error) {
	for i, h := range t.holes {
		out = append(out, t.literals[i]...)
		if h.variable != "" {
			out = appendVariable(out, h.variable)
			continue
		}
		text, err := row.Escaped(h.placeholder, h.escape)
		if err != nil {
			return nil, err
		}
		out = append(out, text...)
		if len(out) > template.Limit {
			return nil, template.ErrTooLarge
		}
	}
	return append(out, t.literals[len(t.holes)]...), nil
}
