package column

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"
)

// FuzzRowImage damages an image and its table map's optional metadata. Whatever is then read without
// an error must be valid, and the same as text and as JSON.
func FuzzRowImage(f *testing.F) {
	s := readSample(f)
	present := s.Images[0].Present
	f.Add(s.Data, present, false, s.Map.Optional)
	f.Add(append([]byte{0}, s.Data...), present, true, []byte{})
	f.Add(append([]byte{partialJSONOption, 1}, s.Data...), present, true, []byte{})
	f.Add([]byte{0, 0x0C, 0, 0, 0, jsonSmallArray, 1, 0, 11, 0, jsonSmallArray, 7, 0, 0, 0, 4, 0}, []byte{0, 0, 8}, false, []byte{})

	intact := s.decoder(f)
	f.Fuzz(func(t *testing.T, data, present []byte, partial bool, optional []byte) {
		tableMap := s.Map
		tableMap.Optional = optional
		decoder, err := NewDecoder(s.Layout, tableMap)
		if err != nil {
			decoder = intact
		}
		var row Row
		rest, readErr := decoder.Read(&row, data, Image{present, partial})
		if readErr == nil && (len(rest) >= len(data) || !bytes.HasSuffix(data, rest)) {
			t.Fatalf("Read left %d of %d bytes", len(rest), len(data))
		}
		for i, c := range s.Layout.Columns {
			if readErr != nil && row.Has(i) {
				t.Fatalf("%s has a value after the error %v", c.Name, readErr)
			}
			if !row.Has(i) || row.IsNull(i) {
				continue
			}
			got := imageForms(&row, i)
			if got.text == got.json && (got.json == "<malformed>" || got.json == "<character>") {
				continue
			}
			var unquoted string
			same := got.text == got.json || json.Unmarshal([]byte(got.json), &unquoted) == nil && unquoted == got.text
			if !same || !utf8.ValidString(got.json) || !json.Valid([]byte(got.json)) {
				t.Fatalf("%s has the forms %q", c.Name, got)
			}
		}
	})
}
