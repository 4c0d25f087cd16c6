package executor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Values are what the placeholders of one call stand for.
type Values struct {
	// ID and User identify the transfer and its user. Key is the attempt's idempotency key.
	ID, User, Key string
	// Fields is a JSON object with a member for each of Config.Fields.
	Fields json.RawMessage
}

// A row is Values that are fit for JSON, with the fields in compact form.
type row Values

func newRow(v Values) (row, error) {
	for _, own := range [...]struct{ name, text string }{{"id", v.ID}, {"user", v.User}, {"key", v.Key}} {
		// JSON would replace the invalid bytes, and so could make two ids one.
		if !utf8.ValidString(own.text) {
			return row{}, fmt.Errorf("{%s} is not valid UTF-8", own.name)
		}
	}
	if len(v.Fields) == 0 {
		v.Fields = []byte("{}")
	}
	var compact bytes.Buffer
	if json.Compact(&compact, v.Fields) != nil || compact.Bytes()[0] != '{' || !utf8.Valid(v.Fields) {
		return row{}, errors.New("the fields are not a JSON object in UTF-8")
	}
	v.Fields = compact.Bytes()
	return row(v), nil
}

// find returns the value that a placeholder names, as JSON.
func (r row) find(name string) (value gjson.Result, found bool) {
	own := func(text string) (gjson.Result, bool) {
		return gjson.Result{Type: gjson.String, Str: text, Raw: string(appendString(nil, text))}, true
	}
	switch name {
	case "id":
		return own(r.ID)
	case "user":
		return own(r.User)
	case "key":
		return own(r.Key)
	}
	for field, v := range gjson.ParseBytes(r.Fields).ForEach {
		if field.Str == strings.TrimPrefix(name, fieldPrefix) {
			value, found = v, true
		}
	}
	return value, found
}

// value returns what p stands for, as JSON. NULL stays null under |number.
func (r row) value(p placeholder) (gjson.Result, error) {
	value, ok := r.find(p.name)
	switch {
	case !ok:
		return value, fmt.Errorf("%s is missing from the row", p)
	case !p.number || value.Type == gjson.Null || value.Type == gjson.Number:
		return value, nil
	case value.Type == gjson.String && IsNumber(value.Str):
		return gjson.Result{Type: gjson.Number, Raw: value.Str}, nil
	default:
		return value, fmt.Errorf("%s is not a number that JSON can hold", p)
	}
}

// text returns what p stands for, as text. NULL has none: an empty string in its place could turn
// "{fields.bank}{fields.account}" into another account.
func (r row) text(p placeholder) (string, error) {
	value, err := r.value(p)
	switch {
	case err != nil:
		return "", err
	case value.Type == gjson.Null:
		return "", fmt.Errorf("%s is NULL", p)
	case value.Type == gjson.String:
		return value.Str, nil
	default:
		return value.Raw, nil
	}
}

// appendString appends text as a JSON string, leaving "<", ">" and "&" as they are.
func appendString(out []byte, text string) []byte {
	quoted := bytes.NewBuffer(out)
	encoder := json.NewEncoder(quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes, and a Buffer takes every write
	return bytes.TrimSuffix(quoted.Bytes(), []byte("\n"))
}

// appendText is appendString without the quotes, for a part of a string.
func appendText(out []byte, text string) []byte {
	quoted := appendString(nil, text)
	return append(out, quoted[1:len(quoted)-1]...)
}
