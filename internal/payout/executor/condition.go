package executor

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// A condition reports whether an answer meets it, or else the obstacle to knowing that.
type condition func(*reading) (met bool, obstacle string)

func sameText(found, want string) (same bool, obstacle string) {
	if isGarbled(found) {
		return false, garbled
	}
	return found == want, ""
}

// textCondition looks for a regular expression in the whole answer, without the space around it.
func textCondition(expression string) (condition, error) {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	pattern, err := regexp.Compile(expression)
	ascii := onlyASCII(tree)
	return func(r *reading) (bool, string) {
		if !ascii && isGarbled(r.text) {
			return false, garbled
		}
		return pattern.MatchString(strings.TrimSpace(r.text)), ""
	}, err
}

// onlyASCII reports whether a pattern matches no other character, so that what a garble stands for cannot matter.
func onlyASCII(pattern *syntax.Regexp) bool {
	return pattern.Op != syntax.OpAnyChar && pattern.Op != syntax.OpAnyCharNotNL &&
		!slices.ContainsFunc(pattern.Rune, func(r rune) bool { return r > unicode.MaxASCII }) &&
		!slices.ContainsFunc(pattern.Sub, func(part *syntax.Regexp) bool { return !onlyASCII(part) })
}
