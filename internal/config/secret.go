package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/binlane/binlane/internal/payout/executor"
)

const quoteIt = "put the value in single quotes, or use ${NAME}"

// secretKeys are those whose values may hold a password.
var secretKeys = []string{"client_secret", "dsn", "moved_from", "passphrase", "password", "proxy", "secret", "token", "token_url", "url"}

// secret is text for a password, of which YAML must not have taken a part for something else.
func (v value) secret(want string) string {
	if !v.absent() && v.node.Anchor != "" && v.node.Line == v.line {
		v.failf(`YAML takes a word that starts with "&" for an anchor; %s`, quoteIt)
	}
	v.refuseCutShort()
	return v.text("", want)
}

// secretsInURL returns the values of a URL's variables, but for one that has its scheme, and so its ordinary words too.
func (v value) secretsInURL() (secrets []executor.Secret) {
	v.replace("a URL", "", func(reference, found string) string {
		if !strings.Contains(found, "://") {
			secrets = append(secrets, executor.VariableSecret(strings.Trim(reference, "${}"), found))
		}
		return ""
	})
	return secrets
}

// refuseCutShort fails if a comment looks like the rest of an unquoted value, as in "pass #word".
func (v value) refuseCutShort() {
	if v.absent() || v.node.Kind != yaml.ScalarNode || v.node.Style != 0 || strings.HasSuffix(v.node.Value, "}") {
		return
	}
	if comment := v.node.LineComment; len(comment) > 1 && comment[1] != ' ' {
		v.failf(`YAML takes what follows " #" for a comment; if it is one, write a space after the "#", and if not, %s`, quoteIt)
	}
}

// refuseSplitSecret keeps a message from naming a key that may be the rest of a password: inside { }, a comma ends a value.
func (v value) refuseSplitSecret(k keys) {
	if v.absent() || v.node.Kind != yaml.MappingNode || v.node.Style&yaml.FlowStyle == 0 {
		return
	}
	var unquoted *yaml.Node // the key before, if it has such a secret
	for pair := range slices.Chunk(v.node.Content, 2) {
		key, written := pair[0], pair[1]
		if unquoted != nil && !slices.Contains(k.valid, key.Value) {
			value{file: v.file, key: v.keyOf(unquoted.Value), line: unquoted.Line}.
				failf("what follows the comma is not a valid key (%s); if it belongs to the value, %s", strings.Join(k.valid, ", "), quoteIt)
		}
		unquoted = nil
		if written.Style == 0 && slices.Contains(secretKeys, key.Value) {
			unquoted = key
		}
	}
}
