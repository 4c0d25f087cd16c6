package config

import (
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// referencePattern matches the escape "$${", a whole ${NAME}, or a "${" that starts neither.
var referencePattern = regexp.MustCompile(`\$\$\{|\$\{(?:[A-Za-z_][A-Za-z0-9_]*\})?`)

// expand returns a scalar's text with each ${NAME} replaced, and false if there is no scalar.
// protect is applied to all that is put in, for text that will be parsed further. want describes
// the scalar.
func (v value) expand(want string, protect func(string) string) (string, bool) {
	return v.replace(want, protect("${"), func(_, found string) string { return protect(found) })
}

// replace puts opening in place of each "$${", and what variable returns in place of each ${NAME}, which must be set.
func (v value) replace(want, opening string, variable func(reference, found string) string) (string, bool) {
	if !v.is(yaml.ScalarNode, want) {
		return "", false
	}
	text := referencePattern.ReplaceAllStringFunc(v.node.Value, func(reference string) string {
		switch reference {
		case "$${":
			return opening
		case "${":
			v.failf(`a "${" does not start a variable; write ${NAME} with letters, digits and "_", or $${ for a literal "${"`)
			return ""
		}
		name := strings.Trim(reference, "${}")
		found, set := os.LookupEnv(name)
		if !set {
			v.failf("the environment variable %s is not set; set it, or write the value in the file", name)
		}
		return variable(reference, found)
	})
	return text, v.file.err == nil
}

func asIs(text string) string { return text }

// removal says where to remove a stray character. An environment file from Windows leaves one at each value's end.
func (v value) removal() string {
	if v.fromEnvironment() {
		return "remove it, here or from the environment variable (an environment file must not have Windows line endings)"
	}
	return "remove it"
}

func (v value) fromEnvironment() bool {
	return !v.absent() && strings.Contains(strings.ReplaceAll(v.node.Value, "$${", ""), "${")
}
