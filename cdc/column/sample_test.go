package column

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"testing"
)

var update = flag.Bool("update", false, "record testdata/sample.json again")

const samplePath = "testdata/sample.json"

// sample is what MySQL logs for testdata/sample.sql. It is recorded so that fuzzing needs no server.
type sample struct {
	Layout *Layout
	event
}

func TestSampleIsWhatTheServerLogs(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("testdata/sample.sql")
	must(t, err)
	d := sharedDatabase(t)
	d.run(t, "ALTER SCHEMA "+d.schema+" COLLATE utf8mb4_bin")
	s := sample{event: d.logged(t, string(script))[0], Layout: d.load(t, "t")}
	got, err := json.Marshal(s)
	must(t, err)
	if *update {
		must(t, os.WriteFile(samplePath, append(got, '\n'), 0o644))
	}
	want, err := os.ReadFile(samplePath)
	must(t, err)
	if !bytes.Equal(got, bytes.TrimSpace(want)) {
		t.Errorf("%s differs from this; record it again with -update:\n%s", samplePath, got)
	}
}

func readSample(t testing.TB) *sample {
	t.Helper()
	encoded, err := os.ReadFile(samplePath)
	must(t, err)
	s := &sample{}
	must(t, json.Unmarshal(encoded, s))
	return s
}

func (s *sample) decoder(t testing.TB) *Decoder {
	t.Helper()
	decoder, err := NewDecoder(s.Layout, s.Map)
	must(t, err)
	return decoder
}

// reader returns a function that turns the sample's row into JSON values, reusing its storage.
func (s *sample) reader(t testing.TB) func() {
	decoder := s.decoder(t)
	var row Row
	var buffer []byte
	read := func() {
		_, err := decoder.Read(&row, s.Data, s.Images[0])
		buffer = buffer[:0]
		for i := 0; i < len(s.Layout.Columns) && err == nil; i++ {
			buffer, err = row.AppendJSON(buffer, i)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	read()
	return read
}
