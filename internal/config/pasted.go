package config

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"
)

// oddSpace matches what looks like a space, or like nothing, but is text to YAML and to servers.
// Web pages and chats put these into what is copied from them.
const oddSpace = `[\x{A0}\x{2000}-\x{200B}\x{202F}\x{205F}\x{2060}\x{3000}]`

var (
	oddSpacePattern = regexp.MustCompile(oddSpace)
	// pastedSyntaxPattern matches a code fence, or an odd space before any quotation or comment.
	pastedSyntaxPattern = regexp.MustCompile("(?m)^(?:```|[^#\"'\n]*?(" + oddSpace + "))")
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

// findPasted returns the first trace of copying and pasting in a file that is not valid YAML, or
// line 0. The parser names neither the character nor, as a rule, its line.
func findPasted(data []byte) (line int, problem string) {
	match := pastedSyntaxPattern.FindSubmatchIndex(data)
	if match == nil {
		return 0, ""
	}
	line = 1 + bytes.Count(data[:match[0]], []byte("\n"))
	if match[2] < 0 {
		return line, "this is a Markdown code fence, not YAML; remove the lines of backticks"
	}
	return line, describeOddSpace(string(data[match[2]:match[3]]))
}
