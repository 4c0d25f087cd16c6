package config

import (
	"fmt"
	"strings"
	"testing"
)

// nested is a list inside levels-1 others.
func nested(levels int, innermost string) string {
	return strings.Repeat("[", levels) + innermost + strings.Repeat("]", levels)
}

func list(count int, item string) string { return "[" + strings.Repeat(item+",", count) + "]" }

// chain is a body whose members each use the one before, which they know as *PREVIOUS.
func chain(count int, first, next string) string {
	body := "  body:\n    k0: &k0 " + first
	for i := range count {
		body += fmt.Sprintf("\n    k%d: &k%[1]d %s", i+1, strings.ReplaceAll(next, "PREVIOUS", fmt.Sprint("k", i)))
	}
	return body
}

func TestAFileBeyondALimitIsRefused(t *testing.T) {
	large := strings.Repeat("x", 100_000)
	t.Setenv("LARGE", large)
	t.Setenv("EMPTY", "")
	const (
		deep = ": the file nests over 64 levels deep"
		many = ": the file has over 10000 values"
		long = ": the file's text is over 1 MB"
	)
	wantMistakes(t, []mistake{
		{"one level too many", minimal + "  body: " + nested(depthLimit-1, "1"), "12" + deep},
		{"9,000 levels", minimal + "  body: " + nested(9000, "1"), "12" + deep},
		{"levels in a key", minimal + "  body: {? " + nested(9000, "1") + ": 1}", "12" + deep},
		{"levels through aliases", minimal + chain(3, "1", nested(30, "*PREVIOUS")), "16" + deep},
		{"an alias in itself", minimal + "  body: &b [*b]", "12" + deep},
		{"values", minimal + "  body: " + list(valueLimit, "1"), "12" + many},
		{"aliases of aliases", minimal + chain(30, "[]", list(10, "*PREVIOUS")), "17" + many},
		{"merge keys", minimal + chain(30, "{}", "{<<: "+list(10, "*PREVIOUS")+"}"), "17" + many},
		{"aliases of a large value", minimal + chain(1, large, list(9000, "*PREVIOUS")), "14" + long},
		{"aliases of a large key", minimal + chain(1, "{? "+large+": 1}", list(11, "*PREVIOUS")), "14" + long},
		{"aliases of empty variables", minimal + chain(1, strings.Repeat("${EMPTY}", 20_000), list(9000, "*PREVIOUS")), "14" + long},
		{"a variable in the body", minimal + "  body: " + list(11, `"${LARGE}"`), "12" + long},
		{"a variable in one value", inSource("trigger: " + strings.Repeat("${LARGE}", 9000)), "6" + long},
	})
}

func TestAFileWithinTheLimitsIsRead(t *testing.T) {
	t.Setenv("LARGE", strings.Repeat("x", 100_000))
	for name, body := range map[string]string{
		"levels": nested(depthLimit-2, "1"), "values": list(valueLimit-100, "1"), "text": list(10, `"${LARGE}"`),
	} {
		if _, err := load(t, minimal+"  body: "+body); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
