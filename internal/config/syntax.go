package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseYAML returns the root of the file's one document that has any content.
func parseYAML(path string, data []byte) (*yaml.Node, error) {
	var root *yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fmt.Errorf("%s:1: the file is empty; it needs at least name, source and kafka", path)
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(path, data, err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
			continue
		case root != nil:
			return nil, fmt.Errorf(`%s:%d: a second YAML document starts here; remove the "---", or give each pipeline its own file`, path, document.Line)
		}
		root = document.Content[0]
	}
}

func syntaxError(path string, data []byte, failure error) error {
	if line, problem := findPasted(data); line > 0 {
		return fmt.Errorf("%s:%d: %s", path, line, problem)
	}
	problem := strings.TrimPrefix(failure.Error(), "yaml: ")
	if strings.Contains(problem, "unknown anchor") {
		problem = "an alias has no anchor" // the library quotes its name, which may be a password that starts with "*"
	}
	// The library's line is often the one before the enclosing block.
	return fmt.Errorf("%s: not valid YAML (%s); look at any line that it names and those below: "+
		"indent with spaces, put a value that holds signs in single quotes, and save the file in UTF-8", path, problem)
}
