package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// lineBreaks are all that YAML takes for one.
var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// parseYAML returns the root of the file's one document that has any content.
func (f *file) parseYAML(data []byte) (*yaml.Node, error) {
	f.lines = splitLines(data)
	var root *yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fmt.Errorf("%s:1: the file is empty; it needs at least name, source and kafka", f.path)
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, f.syntaxError(err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
			continue
		case root != nil:
			return nil, fmt.Errorf(`%s:%d: a second YAML document starts here; remove the "---", or give each pipeline its own file`, f.path, document.Line)
		}
		root = document.Content[0]
	}
}

func splitLines(data []byte) (lines [][]rune) {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data)) // the parser reports a bad encoding
	for line := range strings.Lines(lineBreaks.Replace(text)) {
		lines = append(lines, []rune(line))
	}
	return lines
}

// tagged reports whether a node has a tag other than !!str. The parser drops a lone "!" without
// a trace, which would turn the condition "! deleted" into its opposite.
func (f *file) tagged(node *yaml.Node) bool {
	if node.Style&yaml.TaggedStyle != 0 {
		return node.Tag != "!!str"
	}
	if node.Kind != yaml.ScalarNode || node.Line > len(f.lines) {
		return false
	}
	line := f.lines[node.Line-1]
	return node.Column <= len(line) && line[node.Column-1] == '!'
}

func (f *file) syntaxError(failure error) error {
	if line, problem := f.findPasted(); line > 0 {
		return fmt.Errorf("%s:%d: %s", f.path, line, problem)
	}
	problem := strings.TrimPrefix(failure.Error(), "yaml: ")
	if strings.Contains(problem, "unknown anchor") {
		problem = "an alias has no anchor" // the library quotes its name, which may be a password that starts with "*"
	}
	// The library's line is often the one before the enclosing block.
	return fmt.Errorf("%s: not valid YAML (%s); look at any line that it names and those below: "+
		"indent with spaces, write a space after each colon, put a value that holds signs in single quotes, and save the file in UTF-8", f.path, problem)
}
