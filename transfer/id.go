package transfer

import (
	"bytes"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

var (
	escapePart   = strings.NewReplacer("%", "%25", "/", "%2F")
	unescapePart = strings.NewReplacer("%25", "%", "%2F", "/", "%2f", "/")
)

// JoinID returns the id of a row from the texts of its id columns. One text is the id as it is.
// Several are joined by "/", with each "/" and "%" in them percent-encoded.
func JoinID(texts ...string) string {
	if len(texts) == 1 {
		return texts[0]
	}
	escaped := make([]string, len(texts))
	for i, text := range texts {
		escaped[i] = escapePart.Replace(text)
	}
	return strings.Join(escaped, "/")
}

// SplitID undoes [JoinID] for an id of so many columns. It returns nil if the id has another number of parts.
func SplitID(id string, columns int) []string {
	if columns == 1 {
		return []string{id}
	}
	texts := strings.SplitN(id, "/", columns+1)
	if len(texts) != columns {
		return nil
	}
	for i, text := range texts {
		texts[i] = unescapePart.Replace(text)
	}
	return texts
}

// AppendID appends the id of a logged row, as [JoinID] makes it. columns are indexes into the row's layout.
func AppendID(dst []byte, row *column.Row, columns []int) (_ []byte, err error) {
	for n, i := range columns {
		if n > 0 {
			dst = append(dst, '/')
		}
		start := len(dst)
		dst, err = row.AppendText(dst, i)
		if err != nil {
			return dst, err
		}
		if len(columns) > 1 && bytes.ContainsAny(dst[start:], "/%") {
			dst = append(dst[:start], escapePart.Replace(string(dst[start:]))...)
		}
	}
	return dst, nil
}
