package stacktest

import (
	"crypto/rand"
	"regexp"
	"strings"
	"testing"
)

var unfitForName = regexp.MustCompile(`[^a-z0-9]+`)

// Name returns a new name at each call, fit for a schema, an account, a topic or
// a pipeline: a letter, then lower-case letters, digits and underscores, 24 at
// most in all. Part of the test's name is in it, to help in reading logs.
func Name(t testing.TB) string {
	hint := unfitForName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "")
	return "t_" + hint[:min(len(hint), 12)] + "_" + strings.ToLower(rand.Text()[:9])
}
