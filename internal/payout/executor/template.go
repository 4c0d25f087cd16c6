package executor

import (
	"errors"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/template"
)

// Values are what the placeholders of one call or lookup stand for.
type Values = template.Values

// rowScope has what is the same at each repeat of a call, and so may stand in a body.
func rowScope(fields []string) template.Scope {
	return template.Scope{Kinds: []template.Kind{template.ID, template.User, template.Key, template.Field}, Fields: fields}
}

// requestScope is that of a URL or a header, which is built anew for each request.
func requestScope(fields []string) template.Scope { return rowScope(fields).With(template.Timestamp) }

// parseTemplate parses text, which stands at path in the configuration.
func parseTemplate(text string, scope template.Scope, path ...string) (template.Template, error) {
	t, err := template.Parse(text, scope)
	if wrong, ok := errors.AsType[*template.SyntaxError](err); ok {
		return t, &ConfigError{Path: slices.Clone(path), Placeholder: wrong.Placeholder, Problem: wrong.Problem}
	}
	return t, err
}

// discreet is for a mistake in a header or a query, where stray braces may well be the middle of a token.
func discreet(err error) error {
	if wrong, ok := errors.AsType[*ConfigError](err); ok && !strings.HasPrefix(wrong.Placeholder, "{fields.") {
		wrong.Placeholder = ""
	}
	return err
}
