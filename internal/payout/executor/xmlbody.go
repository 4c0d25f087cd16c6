package executor

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/binlane/binlane/internal/payout/template"
)

const (
	cdataOpening = "<![CDATA["
	cdataClosing = "]]>"
	// standIn takes a value's place while a template is checked. It fits in a name, and in no entity.
	standIn = "_"
)

var (
	// xmlEscaper fits text and both kinds of attribute. A parser would turn a bare tab or line break into other space.
	xmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;", "]", "&#x5D;",
		"\t", "&#x9;", "\n", "&#xA;", "\r", "&#xD;")
	// cdataEscaper keeps any value, with what stands before it, from ending its section.
	cdataEscaper = strings.NewReplacer(">", cdataClosing+cdataOpening+">", "\r", cdataClosing+"&#xD;"+cdataOpening)

	errNotXMLText = errors.New("holds a character that XML cannot carry")
)

func fitsXML(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return r < ' ' && !strings.ContainsRune(xmlSpace, r) || r == 0xfffe || r == 0xffff
	})
}

func escapeXML(text string) (string, error) {
	if !fitsXML(text) {
		return "", errNotXMLText
	}
	return xmlEscaper.Replace(text), nil
}

func escapeCDATA(text string) (string, error) {
	if !fitsXML(text) {
		return "", errNotXMLText
	}
	if strings.HasSuffix(text, "]") { // which could end the section with what follows
		return cdataEscaper.Replace(text) + cdataClosing + cdataOpening, nil
	}
	return cdataEscaper.Replace(text), nil
}

func parseXMLBody(body Node, scope template.Scope) (bodyTemplate, error) {
	written, isText := body.(String)
	if !isText {
		return nil, mistake(`with format: xml, the body is text; set body to a document such as '<pay id="{id}"/>'`, "body")
	}
	text, err := String(strings.Trim(string(written), xmlSpace)).parse(scope, []string{"body"})
	if err != nil {
		return nil, err
	}
	if problem := text.placeInXML(); problem != "" {
		return nil, mistake(problem, "body")
	}
	return text.append, nil
}

// placeInXML checks that the text is one document, and gives each hole the escape for where it stands.
func (t bodyText) placeInXML() (problem string) {
	sample := strings.Join(t.literals, standIn)
	offsets := make([]int, len(t.holes))
	for i, offset := 0, 0; i < len(offsets); i++ {
		offsets[i] = offset + len(t.literals[i])
		offset = offsets[i] + len(standIn)
	}
	if declared := declaredEncodingPattern.FindStringSubmatch(sample); declared != nil && !strings.EqualFold(declared[1], "utf-8") {
		return `the body is always sent in UTF-8; declare encoding="UTF-8", or no encoding`
	}
	decoder := xml.NewDecoder(strings.NewReader(sample))
	var depth, roots, next int
	for {
		start := int(decoder.InputOffset())
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && roots == 1 {
			return ""
		}
		raw := sample[start:decoder.InputOffset()]
		switch token.(type) {
		case xml.StartElement:
			if depth == 0 {
				roots++
			}
			depth++
		case xml.EndElement:
			depth--
		}
		_, isText := token.(xml.CharData)
		if err != nil || roots > 1 || isText && depth == 0 && strings.Trim(raw, xmlSpace) != "" {
			line, _ := decoder.InputPos()
			return fmt.Sprintf("this is not well-formed XML at its line %d; write one root element, close each tag, "+
				"put each attribute's value in quotes, and write & as &amp;", line)
		}
		for ; next < len(offsets) && offsets[next] < start+len(raw); next++ {
			if !t.place(next, token, raw, offsets[next]-start) {
				return "a placeholder or a variable stands in a name, a comment or a declaration; move it to an element's text or an attribute's value"
			}
		}
	}
}

// place gives a hole its escape, or reports that no value may stand at this offset of a token.
func (t bodyText) place(index int, token xml.Token, raw string, offset int) bool {
	h := &t.holes[index]
	h.escape = escapeXML
	switch token.(type) {
	case xml.StartElement:
		return insideQuotes(raw[:offset])
	case xml.CharData:
		// A section that holds markup is a document in a document, as SOAP services often want. Its values are escaped for the inner one.
		section, isCDATA := strings.CutPrefix(raw, cdataOpening)
		switch {
		case !isCDATA || strings.Contains(section, "<"):
		case h.variable != "":
			t.literals[index] += cdataClosing
			t.literals[index+1] = cdataOpening + t.literals[index+1]
		default:
			h.escape = escapeCDATA
		}
		return true
	}
	return false
}

// insideQuotes reports whether the start of a tag ends within an attribute's value.
func insideQuotes(tag string) bool {
	var open rune
	for _, r := range tag {
		if r == open {
			open = 0
		} else if open == 0 && (r == '"' || r == '\'') {
			open = r
		}
	}
	return open != 0
}
