package executor

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"strings"

	"github.com/binlane/binlane/internal/payout/template"
)

// Format is the language of a call's body.
type Format string

// The formats.
const (
	JSON Format = "json"
	Form Format = "form"
	XML  Format = "xml"
)

// A dialect is all that depends on a Format.
type dialect struct {
	parse func(body Node, scope template.Scope) (bodyTemplate, error)
	// escape fits a variable's value to its place in a stored body.
	escape template.Escaper
	// contentType is the default. Another must be of the same language, as fits and examples say.
	contentType string
	fits        func(media string) bool
	examples    string
}

const formType = "application/x-www-form-urlencoded"

var dialects = map[Format]dialect{
	JSON: {
		parse:       parseJSONBody,
		escape:      escapeJSON,
		contentType: "application/json",
		fits:        func(media string) bool { return media == "application/json" || strings.HasSuffix(media, "+json") },
		examples:    "application/json or a type that ends in +json",
	},
	Form: {
		parse:       parseFormBody,
		escape:      escapeForm,
		contentType: formType,
		fits:        func(media string) bool { return media == formType },
		examples:    formType,
	},
	XML: {
		parse:       parseXMLBody,
		escape:      escapeXML,
		contentType: "application/xml; charset=utf-8",
		fits:        func(media string) bool { return strings.HasSuffix(media, "/xml") || strings.HasSuffix(media, "+xml") },
		examples:    "text/xml, application/xml or a type that ends in +xml",
	},
}

func (f Format) checkContentType(text string) error {
	media, parameters, err := mime.ParseMediaType(text)
	charset := parameters["charset"]
	if err != nil || strings.Contains(text, "{") || !dialects[f].fits(media) || charset != "" && !strings.EqualFold(charset, "utf-8") {
		return fmt.Errorf("the body is %s in UTF-8; remove this header, use %s, or change executor.format", f, dialects[f].examples)
	}
	return nil
}

// An envelope is what a repeat needs beside the body's bytes, so that the service knows it
// whatever the configuration has become. It is the first line of a stored body, unless it is plain.
type envelope struct {
	format    Format
	quotedKey bool
}

const (
	// envelopeMark cannot begin JSON.
	envelopeMark = "\x01"
	quotedWord   = " quoted"
)

var plain = envelope{format: JSON}

func (e envelope) append(out []byte) []byte {
	if e == plain {
		return out
	}
	out = append(append(out, envelopeMark...), e.format...)
	if e.quotedKey {
		out = append(out, quotedWord...)
	}
	return append(out, '\n')
}

func openEnvelope(stored []byte) (e envelope, body []byte, err error) {
	rest, marked := bytes.CutPrefix(stored, []byte(envelopeMark))
	if !marked {
		return plain, stored, nil
	}
	line, body, _ := bytes.Cut(rest, []byte("\n"))
	name, quoted := strings.CutSuffix(string(line), quotedWord)
	if _, known := dialects[Format(name)]; !known {
		return e, nil, errors.New("its body was stored in a format that this version of binlane does not know")
	}
	return envelope{Format(name), quoted}, body, nil
}
