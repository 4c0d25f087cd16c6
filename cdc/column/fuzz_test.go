package column

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"testing"
	"unicode/utf8"
)

// FuzzRowImage damages an image and all of its table map. It reads the image with the sample's layout,
// and with the one that LayoutOf finds in the map. Whatever is then read without an error must be valid,
// and the same as text and as JSON.
func FuzzRowImage(f *testing.F) {
	samples := readSamples(f)
	var intact []*Decoder
	for i, s := range samples {
		intact = append(intact, s.decoder(f))
		meta, err := binary.Append(nil, binary.LittleEndian, s.Map.Meta)
		must(f, err)
		add := func(data, present []byte, partial bool, optional []byte) {
			f.Add(uint8(i), s.Map.MariaDB, s.Map.Types, meta, s.Map.Nullable, optional, data, present, partial)
		}
		present := s.Images[0].Present
		add(s.Data, present, false, s.Map.Optional)
		add(append([]byte{0}, s.Data...), present, true, []byte{})
		add(append([]byte{partialJSONOption, 1}, s.Data...), present, true, []byte{})
		add([]byte{0, 0x0C, 0, 0, 0, jsonSmallArray, 1, 0, 11, 0, jsonSmallArray, 7, 0, 0, 0, 4, 0}, []byte{0, 0, 8}, false, []byte{})
	}

	f.Fuzz(func(t *testing.T, which uint8, mariaDB bool, types, meta, nullable, optional, data, present []byte, partial bool) {
		n := int(which) % len(samples)
		m := TableMap{Types: types, Nullable: nullable, Optional: optional, MariaDB: mariaDB}
		for ; len(meta) >= 2; meta = meta[2:] {
			m.Meta = append(m.Meta, binary.LittleEndian.Uint16(meta))
		}
		decoder, err := NewDecoder(samples[n].Layout, m)
		if err != nil {
			decoder = intact[n]
		}
		checkImage(t, decoder, data, Image{present, partial})
		if layout, ok := LayoutOf(m, samples[n].collation); ok {
			decoder, err := NewDecoder(layout, m)
			must(t, err)
			checkImage(t, decoder, data, Image{present, partial})
		}
	})
}

func checkImage(t *testing.T, decoder *Decoder, data []byte, image Image) {
	var row Row
	rest, readErr := decoder.Read(&row, data, image)
	if readErr == nil && (len(rest) >= len(data) || !bytes.HasSuffix(data, rest)) {
		t.Fatalf("Read left %d of %d bytes", len(rest), len(data))
	}
	for i, c := range row.Layout().Columns {
		if readErr != nil && row.Has(i) {
			t.Fatalf("%s has a value after the error %v", c.Name, readErr)
		}
		if !row.Has(i) || row.IsNull(i) || c.Check() != nil {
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
}

// FuzzQueryResult wants valid JSON from whatever a query gives for a column, or an error.
func FuzzQueryResult(f *testing.F) {
	var columns []Column
	for _, s := range readSamples(f) {
		columns = append(columns, s.Layout.Columns...)
	}
	for i := range columns {
		for _, raw := range []string{"1.5", "[1e15]", "utf8mb4:a", "2026-03-01 15:30:00.5", "{\"a.0\": [1.0, \"\n\\\"\"]}"} {
			f.Add(uint8(i), []byte(raw))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, raw []byte) {
		c := &columns[int(which)%len(columns)]
		if got, err := c.AppendQueryJSON(nil, raw); err == nil && (!utf8.Valid(got) || !json.Valid(got)) {
			t.Fatalf("%s has the JSON %q", c.Name, got)
		}
	})
}
