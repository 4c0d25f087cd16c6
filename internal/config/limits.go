package config

import (
	"go.yaml.in/yaml/v3"
)

const (
	// sizeLimit is in bytes. It bounds the file, and the text of its keys and values once expanded.
	sizeLimit  = 1 << 20
	depthLimit = 64
	valueLimit = 10_000
)

// expansion is how much a file comes to once its aliases and variables are replaced. It is counted
// before anything is read, and without replacing them, so that the readers need no bounds of their own.
type expansion struct {
	file          *file
	values, bytes int
}

// add counts a node that has depth mappings and lists around it. It stops at the first limit that
// is passed, which also ends an alias that contains itself.
func (e *expansion) add(node *yaml.Node, depth, line int) {
	// An anchor comes before its alias, so this is the line that uses a value.
	at := value{file: e.file, line: max(line, node.Line)}
	switch node.Kind {
	case yaml.AliasNode:
		e.add(node.Alias, depth, at.line)
	case yaml.MappingNode:
		e.values += len(node.Content) / 2
		depth++
	case yaml.SequenceNode:
		e.values += len(node.Content)
		depth++
	default:
		e.bytes += e.file.expandedLength(node.Value)
	}
	switch {
	case depth > depthLimit:
		at.failf("the file nests over %d levels deep once its aliases are followed; flatten it", depthLimit)
	case e.values > valueLimit:
		at.failf("the file has over %d values once its aliases are followed; remove some", valueLimit)
	case e.bytes > sizeLimit:
		at.failf("the file's text is over 1 MB once its aliases and variables are replaced; shorten or remove some values")
	}
	for _, child := range node.Content {
		if e.file.err == nil {
			e.add(child, depth, at.line)
		}
	}
}

// expandedLength counts a ${NAME} as well as its value, since an empty one takes time to read too.
func (f *file) expandedLength(text string) int {
	length := len(text)
	for _, reference := range referencePattern.FindAllString(text, -1) {
		_, found, _ := f.lookUp(reference) // whoever reads the value reports a failure
		length += len(found)
	}
	return length
}
