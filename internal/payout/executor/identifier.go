package executor

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// shortestNameless is the length from which a text is taken for a credential, if its name does not say what it is.
const shortestNameless = 20

var (
	credentialNamePattern = regexp.MustCompile(`(?i)auth|key|token|secret|pass|pw|pin\b|sig|credential|cookie|session|jwt|hmac`)
	identifierNamePattern = regexp.MustCompile(`(?i)id\b|merchant|partner|account`)
)

// identifiersOf returns the secrets that are no credentials, such as a merchant's number. A service builds its references from those.
func identifiersOf(texts []Secret) secrets {
	var identifiers secrets
	var credentials []string
	for _, s := range texts {
		switch {
		case credentialNamePattern.MatchString(s.Name):
			credentials = append(credentials, strings.Fields(s.Text)...)
		case identifierNamePattern.MatchString(s.Name):
			identifiers = identifiers.with(s.Text, shortestSecret)
		default:
			pieces := secrets{}.with(s.Text, shortestSecret)
			identifiers = append(identifiers, slices.DeleteFunc(pieces, func(piece []byte) bool { return len(piece) >= shortestNameless })...)
		}
	}
	return slices.DeleteFunc(identifiers, func(piece []byte) bool { return slices.Contains(credentials, string(piece)) })
}

// foundIn reports whether a text holds one of the secrets, other than the identifiers.
func (s secrets) foundIn(text []byte, identifiers secrets) bool {
	return slices.ContainsFunc(s, func(secret []byte) bool {
		return bytes.Contains(text, secret) && !slices.ContainsFunc(identifiers, func(identifier []byte) bool { return bytes.Equal(identifier, secret) })
	})
}
