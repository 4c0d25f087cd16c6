package executor

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A step of a path is a name or an index. A backslash takes the next character literally.
const stepSyntax = `(?:[^.\\\[\]]|\\.)+`

var (
	stepPattern    = regexp.MustCompile(stepSyntax)
	pathPattern    = regexp.MustCompile(`^` + stepSyntax + `(?:\.` + stepSyntax + `)*$`)
	escapedPattern = regexp.MustCompile(`\\(.)`)
)

// A condition expects one value at one place in an answer.
type condition struct {
	steps []string
	want  string
}

// parsePath splits a dotted path. It refuses JSONPath's "$.a" and "a[0]", which would never match.
func parsePath(path string) ([]string, bool) {
	if !pathPattern.MatchString(path) || strings.HasPrefix(path, "$.") {
		return nil, false
	}
	steps := stepPattern.FindAllString(path, -1)
	for i, step := range steps {
		steps[i] = escapedPattern.ReplaceAllString(step, "$1")
	}
	return steps, true
}

// find returns the value at the condition's path, which may not exist, or says why it is unclear.
// gjson's own paths would read wildcards into names, and take the first of two equal names.
func (c condition) find(document gjson.Result) (value gjson.Result, unclear string) {
	value = document
	for _, step := range c.steps {
		parent, found, index := value, 0, 0
		if !parent.IsObject() && !parent.IsArray() {
			return gjson.Result{}, ""
		}
		value = gjson.Result{}
		parent.ForEach(func(key, child gjson.Result) bool {
			name := key.Str
			if parent.IsArray() {
				name = strconv.Itoa(index)
				index++
			}
			if name == step {
				value = child
				found++
			}
			return true
		})
		if found > 1 {
			return gjson.Result{}, "the answer has the same name twice in one object"
		}
	}
	if value.Type == gjson.String && !utf8.ValidString(value.Raw) {
		return gjson.Result{}, "the answer is not in UTF-8"
	}
	return value, ""
}

func (c condition) accepts(value gjson.Result) bool {
	switch value.Type {
	case gjson.String:
		return value.Str == c.want
	case gjson.Number:
		return sameNumber(value.Raw, c.want)
	case gjson.True, gjson.False, gjson.Null:
		return value.Exists() && strings.EqualFold(value.Raw, c.want)
	case gjson.JSON:
	}
	return false
}
