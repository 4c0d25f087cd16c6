package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// plainKeyPattern matches as much of a key as is safe to show. A missing space, as in
// {dsn:user:password@...}, makes a secret part of its key.
var plainKeyPattern = regexp.MustCompile(`^[\pL\pN_.$\[\]\\-]{0,64}`)

// A file keeps the first mistake found in it. Reading goes on after one, with harmless values, so
// that each section reads as a plain list of its keys.
type file struct {
	path string // "" for what is in no file yet
	// forHandler means that a Go function takes the executor's place.
	forHandler bool
	// lines are the file's text, as the parser counts lines and columns.
	lines [][]rune
	// folder is path's, once it has been made absolute.
	folder string
	// texts are those of the files that ${file:PATH} has named so far.
	texts map[string]string
	err   error
}

// A value is what the file has under one key.
type value struct {
	file *file
	node *yaml.Node // nil if the key is absent
	key  string     // in full, as in executor.outcomes[0].status
	line int        // of the key, or of its section if it is absent
}

// An entry is a mapping's key with its value.
type entry struct {
	name string
	value
}

func (v value) failf(format string, arguments ...any) {
	if v.file.err != nil {
		return
	}
	message := fmt.Sprintf(format, arguments...)
	if v.key != "" {
		message = v.key + ": " + message
	}
	if v.file.path != "" {
		message = fmt.Sprintf("%s:%d: %s", v.file.path, v.line, message)
	}
	v.file.err = errors.New(message)
}

func (v value) absent() bool { return v.node == nil }

// blank reports whether the key is absent or has nothing under it.
func (v value) blank() bool { return v.absent() || isNull(v.node) }

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

func (v value) keyOf(name string) string {
	shown := plainKeyPattern.FindString(name)
	if shown != name {
		shown += "..."
	}
	if v.key == "" {
		return shown
	}
	return v.key + "." + shown
}

func (v value) child(key string, line int, node *yaml.Node) value {
	child := value{file: v.file, node: node, key: key, line: line}
	if node.Kind == yaml.AliasNode {
		child.node = node.Alias
	}
	if v.file.tagged(child.node) {
		child.failf(`YAML tags are not supported; quote a value that starts with "!"`)
	}
	child.refuseCurlyQuotes()
	return child
}

// is reports whether v is of this kind, and fails if it is of another. want describes the kind.
func (v value) is(kind yaml.Kind, want string) bool {
	switch {
	case v.absent() || v.file.err != nil:
		return false
	case isNull(v.node):
		v.failf("has no value; write %s, or remove the key", want)
	case isBarePlaceholder(v.node):
		v.failf(`YAML reads unquoted braces as a mapping; put a placeholder in quotes, as in "{id}", and write a space after each colon`)
	case v.node.Kind != kind:
		v.refuseOddSpace(v.node.Value) // after a colon, one turns a pair into a single value
		found := map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "a mapping"}
		v.failf("found %s; write %s", found[v.node.Kind], want)
	default:
		return true
	}
	return false
}

// isBarePlaceholder recognises {id}, which to YAML is a mapping of one key without a value.
func isBarePlaceholder(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0 && len(node.Content) == 2 &&
		isNull(node.Content[1]) && node.Content[1].Value == ""
}

// entries returns a mapping's entries in their written order.
func (v value) entries() []entry {
	if v.blank() || !v.is(yaml.MappingNode, `"key: value" pairs, with a space after each colon`) {
		return nil
	}
	var entries []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := pair[0]
		if key.Kind != yaml.ScalarNode || key.ShortTag() == "!!merge" {
			value{file: v.file, key: v.key, line: key.Line}.failf(`a key must be plain text, and "<<" is not supported; write each key out`)
			return nil
		}
		child := v.child(v.keyOf(key.Value), key.Line, pair[1])
		child.refuseOddSpace(key.Value)
		if first, repeated := lines[key.Value]; repeated {
			child.failf("the key is already set on line %d; keep one of the two", first)
		}
		lines[key.Value] = key.Line
		entries = append(entries, entry{key.Value, child})
	}
	return entries
}

// items returns a list's items. want describes the list.
func (v value) items(want string) []value {
	if !v.is(yaml.SequenceNode, want) {
		return nil
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.child(v.key+"["+strconv.Itoa(i)+"]", node.Line, node)
	}
	return items
}

// oneOrMore returns a list's items, or a single value as a list of one.
func (v value) oneOrMore(want string) []value {
	if !v.absent() && v.node.Kind == yaml.ScalarNode {
		return []value{v}
	}
	return v.items(want)
}

// descend follows keys and list indexes as far as the file has them.
func (v value) descend(path []string) value {
	for _, step := range path {
		if v.node.Kind == yaml.SequenceNode {
			items := v.items("a list")
			index, err := strconv.Atoi(step)
			if err != nil || index >= len(items) {
				break
			}
			v = items[index]
			continue
		}
		next := (section{v, v.entries()}).get(step)
		if next.absent() {
			break
		}
		v = next
	}
	return v
}

// shown names a scalar in a message: by its text if that was written in the file and is harmless.
// It is not for keys that hold secrets.
func (v value) shown() string {
	switch {
	case v.absent():
		return "the default"
	case v.fromFile():
		return "the value from the file"
	case v.fromEnvironment():
		return "the value from the environment"
	case len(v.node.Value) > 80 || strings.Contains(v.node.Value, "@"):
		return "the value"
	default:
		return strconv.Quote(v.node.Value)
	}
}
