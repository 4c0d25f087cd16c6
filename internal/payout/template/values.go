package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// These complete "{fields.x} ...", and errors.Is finds them in what Text, AppendJSON and Expand return.
var (
	// ErrMissing means that the row or the answer lacks the value.
	ErrMissing = errors.New("is missing")
	// ErrNull means that the value is NULL, and so has no text.
	ErrNull = errors.New("is NULL")
)

// Values are what placeholders stand for.
type Values struct {
	// ID and User identify the transfer and its user. Key is the attempt's idempotency key.
	ID, User, Key string
	// Fields is a JSON object with a member for each field.
	Fields json.RawMessage
	// Answer is a JSON object from each path to its text, with the whole text under "". It may be nil.
	// A text that the answer had, but that could not be kept as it was, is null.
	Answer json.RawMessage
	// SendBy, unless it is zero, is the last moment at which the call may begin. No template shows it.
	SendBy time.Time
	// These are set by whoever sends a request.
	Timestamp    int64
	Body         []byte
	Method, Path string
}

// Compact returns v with its fields in compact form, or fails if v is not fit for JSON.
func (v Values) Compact() (Values, error) {
	for _, own := range [...]struct{ name, text string }{{"id", v.ID}, {"user", v.User}, {"key", v.Key}} {
		// JSON would replace the invalid bytes, and so could make two ids one.
		if !utf8.ValidString(own.text) {
			return Values{}, fmt.Errorf("{%s} is not valid UTF-8", own.name)
		}
	}
	if len(v.Fields) == 0 {
		v.Fields = []byte("{}")
	}
	var compact bytes.Buffer
	if json.Compact(&compact, v.Fields) != nil || compact.Bytes()[0] != '{' || !utf8.Valid(v.Fields) {
		return Values{}, errors.New("the fields are not a JSON object in UTF-8")
	}
	v.Fields = compact.Bytes()
	return v, nil
}

// Text returns what p stands for, as text. NULL has none: an empty string in its place could turn
// "{fields.bank}{fields.account}" into another account.
func (v Values) Text(p Placeholder) (string, error) {
	value, err := v.value(p)
	switch {
	case err != nil:
		return "", err
	case value.Type == gjson.Null:
		return "", fmt.Errorf("%s %w", p, ErrNull)
	case value.Type == gjson.String:
		return value.Str, nil
	default:
		return value.Raw, nil
	}
}

// Escaped is Text, fitted to the place where it stands.
func (v Values) Escaped(p Placeholder, escape Escaper) (string, error) {
	text, err := v.Text(p)
	if err != nil {
		return "", err
	}
	if text, err = escape(text); err != nil {
		return "", fmt.Errorf("%s %w", p, err)
	}
	return text, nil
}

// AppendJSON appends what p stands for, in its own JSON form.
func (v Values) AppendJSON(out []byte, p Placeholder) ([]byte, error) {
	value, err := v.value(p)
	if value.Type == gjson.String && value.Raw == "" {
		return AppendString(out, value.Str), err
	}
	return append(out, value.Raw...), err
}

// value applies p's filter. NULL stays null under |number.
func (v Values) value(p Placeholder) (gjson.Result, error) {
	value, err := v.find(p)
	switch {
	case err != nil || p.Filter != Number || value.Type == gjson.Null || value.Type == gjson.Number:
		return value, err
	case value.Type == gjson.String && IsNumber(value.Str):
		return gjson.Result{Type: gjson.Number, Raw: value.Str}, nil
	default:
		return value, fmt.Errorf("%s is not a number that JSON can hold", p)
	}
}

func (v Values) find(p Placeholder) (gjson.Result, error) {
	own := gjson.Result{Type: gjson.String}
	switch p.Kind {
	case ID:
		own.Str = v.ID
	case User:
		own.Str = v.User
	case Key:
		own.Str = v.Key
	case Timestamp:
		own.Str = strconv.FormatInt(v.Timestamp, 10)
	case Body:
		own.Str = string(v.Body)
	case Method:
		own.Str = v.Method
	case Path:
		own.Str = v.Path
	case Field:
		return member(v.Fields, p, "the row")
	case Answer:
		value, err := member(v.Answer, p, "the answer")
		if err == nil && value.Type == gjson.Null {
			err = fmt.Errorf("%s was not kept, since it is over 2 KB, is garbled, or holds a secret of the request", p)
		}
		return value, err
	case Now:
		return own, fmt.Errorf("%s is known only to the database", p)
	}
	return own, nil
}

func member(object json.RawMessage, p Placeholder, whole string) (value gjson.Result, err error) {
	if parsed := gjson.ParseBytes(object); parsed.IsObject() {
		for name, found := range parsed.ForEach {
			if name.Str == p.Path {
				value = found
			}
		}
	}
	if !value.Exists() {
		return value, fmt.Errorf("%s %w from %s", p, ErrMissing, whole)
	}
	return value, nil
}

// AppendString appends text as a JSON string, leaving "<", ">" and "&" as they are.
func AppendString(out []byte, text string) []byte {
	quoted := bytes.NewBuffer(out)
	encoder := json.NewEncoder(quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes, and a Buffer takes every write
	return bytes.TrimSuffix(quoted.Bytes(), []byte("\n"))
}
