package executor

import (
	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/platform/httpclient"
)

// garbled is the obstacle to comparing a text that has a garble.
const garbled = "the answer is not in UTF-8 or in the charset that it declares"

// A document is an answer, which is decoded and parsed only as far as someone asks.
type document struct {
	httpclient.Answer
	decoded  bool
	readings []*reading
}

// A reading is a document's text in one charset.
type reading struct {
	text string
	json parsed[gjson.Result]
	xml  parsed[*element]
}

// parsed is a text's tree, or the obstacle to having one.
type parsed[Tree any] struct {
	done     bool
	tree     Tree
	obstacle string
}

func (p *parsed[Tree]) from(text string, parse func(string) (Tree, string)) (tree Tree, obstacle string) {
	if !p.done {
		p.tree, p.obstacle = parse(text)
		p.done = true
	}
	return p.tree, p.obstacle
}

// read returns the readings, the likeliest first, or else the obstacle to having one.
func (d *document) read() (readings []*reading, obstacle string) {
	if d.Flaw != "" {
		return nil, d.Flaw
	}
	if !d.decoded {
		d.decoded = true
		for _, text := range decode(d.Body, d.ContentType) {
			d.readings = append(d.readings, &reading{text: text})
		}
	}
	if len(d.readings) == 0 {
		return nil, "the answer is not text in a known charset"
	}
	return d.readings, ""
}
