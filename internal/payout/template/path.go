package template

import (
	"regexp"
	"strings"
)

// A step of a path is a name or an index. A backslash takes the next character literally.
const stepSyntax = `(?:[^.\\\[\]]|\\.)+`

var (
	stepPattern    = regexp.MustCompile(stepSyntax)
	pathPattern    = regexp.MustCompile(`^` + stepSyntax + `(?:\.` + stepSyntax + `)*$`)
	escapedPattern = regexp.MustCompile(`\\(.)`)
)

// isPath refuses JSONPath's "$.a" and "a[0]", which would never match.
func isPath(path string) bool {
	return pathPattern.MatchString(path) && !strings.HasPrefix(path, "$.")
}

// SplitPath returns the steps of a dotted path in an answer, or false if it is not one.
func SplitPath(path string) ([]string, bool) {
	if !isPath(path) {
		return nil, false
	}
	steps := stepPattern.FindAllString(path, -1)
	for i, step := range steps {
		steps[i] = escapedPattern.ReplaceAllString(step, "$1")
	}
	return steps, true
}
