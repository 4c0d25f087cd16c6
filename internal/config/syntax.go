package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	yamlPrefixPattern = regexp.MustCompile(`^yaml: (line \d+: )?`)
	// lineEndPattern takes in the zero byte that completes a line feed in UTF-16.
	lineEndPattern = regexp.MustCompile(`\n\x00?`)
)

// parseYAML returns the root of the file's one document.
func parseYAML(path string, data []byte) (*yaml.Node, error) {
	documents, err := decodeAll(data)
	switch {
	case err != nil:
		line, problem := locate(data, err), explain(err)
		if pastedLine, pasted := findPasted(data); pastedLine > 0 && pastedLine <= line {
			line, problem = pastedLine, pasted
		}
		return nil, fmt.Errorf("%s:%d: %s", path, line, problem)
	case len(documents) == 0:
		return nil, fmt.Errorf("%s:1: the file is empty; it needs at least name, source and kafka", path)
	case len(documents) > 1:
		return nil, fmt.Errorf(`%s:%d: a second YAML document starts here; remove the "---", or give each pipeline its own file`,
			path, documents[1].Line)
	}
	return documents[0].Content[0], nil
}

// decodeAll returns the documents that have any content.
func decodeAll(data []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			documents = append(documents, &document)
		}
	}
}

// locate finds the line of a syntax error. The library gives the start of the enclosing block, or no
// line at all, so this looks for the fewest lines that fail in the same way.
func locate(data []byte, failure error) int {
	ends := lineEndPattern.FindAllIndex(data, -1)
	return 1 + sort.Search(len(ends), func(i int) bool {
		_, err := decodeAll(data[:ends[i][1]])
		return err != nil && err.Error() == failure.Error()
	})
}

func explain(failure error) string {
	problem := yamlPrefixPattern.ReplaceAllString(failure.Error(), "")
	has := func(part string) bool { return strings.Contains(problem, part) }
	fix := `check the indentation and the space after each colon, and quote a value that starts with "{" or holds ": "`
	switch {
	case has("anchor"):
		// The library quotes the name, which may be a password that starts with "*".
		problem, fix = "an alias without its anchor", `quote a value that starts with "*"`
	case has("tab character"):
		fix = "indent with spaces, not tabs"
	case has("cannot start any token"):
		fix = `indent with spaces, not tabs, and quote a value that starts with "@", "%" or a backtick`
	case has("expected ',' or"):
		fix = `close the bracket, and inside [ ] or { } quote every value that holds a brace, as in ["${BROKER}"]`
	case has("unexpected end of stream"):
		fix = "close the quotation mark"
	case has("escape"), has("hexdecimal"):
		fix = "put a value that holds a backslash in single quotes"
	case has("UTF-"), has("Unicode"), has("control characters"), has("surrogate"):
		fix = "save the file as plain text in UTF-8"
	}
	return fmt.Sprintf("not valid YAML (%s); %s", problem, fix)
}
