package config

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"
)

// oddSpace matches what looks like a space, or like nothing, but is text to YAML and to servers.
// Web pages and chats put these into what is copied from them.
const oddSpace = `[\x{A0}\x{AD}\x{2000}-\x{200B}\x{200E}\x{200F}\x{202A}-\x{202F}\x{205F}\x{2060}\x{3000}\x{FEFF}]`

var (
	oddSpacePattern = regexp.MustCompile(oddSpace)
	// pastedSyntaxPattern matches a code fence, or an odd space before any quotation or comment.
	pastedSyntaxPattern = regexp.MustCompile("^(?:```|[^#\"']*?(" + oddSpace + "))")
)

func describeOddSpace(space string) string {
	r, _ := utf8.DecodeRuneInString(space)
	return fmt.Sprintf("found a no-break or invisible space (%U), as in text copied from a web page; type the line again with plain spaces", r)
}

// refuseOddSpace fails if written, which is v's key or its text in the file, holds an odd space.
func (v value) refuseOddSpace(written string) {
	if space := oddSpacePattern.FindString(written); space != "" {
		v.failf("%s", describeOddSpace(space))
	}
}

// refuseCurlyQuotes fails on a value that a word processor has quoted, since YAML keeps those quotes as text.
func (v value) refuseCurlyQuotes() {
	first, _ := utf8.DecodeRuneInString(v.node.Value)
	if v.node.Kind == yaml.ScalarNode && v.node.Style == 0 && strings.ContainsRune("“”„‘’", first) {
		v.failf("the value starts with a curly quotation mark, which would be part of it; type straight ones, around it if it belongs to the value")
	}
}

// refuseDecomposed is for text that is compared with a table's, which looks the same and would not match.
func (v value) refuseDecomposed() {
	if !v.absent() && !norm.NFC.IsNormalString(v.node.Value) {
		v.failf("a letter is written in several parts, as in a file name from macOS; type the value again, or use ${NAME} if the table has it so")
	}
}

// findPasted returns the first trace of copying and pasting in a file that is not valid YAML, or
// line 0. The parser names neither the character nor, as a rule, its line.
func (f *file) findPasted() (line int, problem string) {
	for i, text := range f.lines {
		switch match := pastedSyntaxPattern.FindStringSubmatch(string(text)); {
		case match == nil:
			continue
		case match[1] == "":
			return i + 1, "this is a Markdown code fence, not YAML; remove the lines of backticks"
		default:
			return i + 1, describeOddSpace(match[1])
		}
	}
	return 0, ""
}
