package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/binlane/binlane/internal/payout/executor"
)

// referencePattern matches the escape "$${", a whole ${NAME} or ${file:PATH}, or a "${" that starts none of them.
var referencePattern = regexp.MustCompile(`\$\$\{|\$\{(?:(?:[A-Za-z_][A-Za-z0-9_]*|file:[^}\x00]+)\})?`)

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
			v.failf(`a "${" does not start a variable; write ${NAME} with letters, digits and "_", ${file:PATH}, or $${ for a literal "${"`)
			return ""
		}
		reference, found, err := v.file.lookUp(reference)
		if err != nil {
			v.failf("%v", err)
		}
		return variable(reference, found)
	})
	return text, v.file.err == nil
}

// lookUp returns a variable's value, and a reference to it that means the same from every working directory.
func (f *file) lookUp(written string) (reference, found string, err error) {
	name := strings.TrimSuffix(strings.TrimPrefix(written, "${"), "}")
	if path, isFile := strings.CutPrefix(name, executor.FilePrefix); isFile {
		if path, found, err = f.readVariableFile(path); err != nil {
			return "", "", fmt.Errorf("%w; put the value alone in that file, or correct the path", err)
		}
		return "${" + executor.FilePrefix + path + "}", found, nil
	}
	found, set := os.LookupEnv(name)
	if !set {
		return "", "", fmt.Errorf("the environment variable %s is not set; set it, or write the value in the file", name)
	}
	return written, found, nil
}

func asIs(text string) string { return text }

// removal says where to remove a stray character. An environment file from Windows leaves one at each value's end.
func (v value) removal() string {
	if v.fromFile() {
		return "remove it, here or from the file, which must hold one line"
	}
	if v.fromEnvironment() {
		return "remove it, here or from the environment variable (an environment file must not have Windows line endings)"
	}
	return "remove it"
}

// fromEnvironment counts a file too.
func (v value) fromEnvironment() bool { return v.refersTo("") }

func (v value) fromFile() bool { return v.refersTo(executor.FilePrefix) }

func (v value) refersTo(prefix string) bool {
	return !v.absent() && strings.Contains(strings.ReplaceAll(v.node.Value, "$${", ""), "${"+prefix)
}
