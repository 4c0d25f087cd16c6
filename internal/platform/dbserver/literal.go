package dbserver

import (
	"encoding/hex"
	"strings"
)

// Literal writes a text's bytes as hex, so that it stays text in any statement.
func Literal(text string) string { return "x'" + hex.EncodeToString([]byte(text)) + "'" }

// List returns the values for an IN, of which there must be some.
func List[T any](values []T, write func(T) string) string {
	var list strings.Builder
	for i, value := range values {
		if i > 0 {
			list.WriteByte(',')
		}
		list.WriteString(write(value))
	}
	return "(" + list.String() + ")"
}
