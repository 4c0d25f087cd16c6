package column

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
)

var update = flag.Bool("update", false, "record the samples in testdata again")

// samplePaths names, for a server, a script and its recording, without their extensions.
var samplePaths = map[string]string{"8.4": "testdata/sample", stack.MariaDB: "testdata/mariadb"}

// sample is what a server logs for a script, with full metadata. It is recorded so that fuzzing needs
// no server.
type sample struct {
	Layout *Layout
	event
}

func testSampleIsWhatTheServerLogs(t *testing.T, d *database, path string) {
	script, err := os.ReadFile(path + ".sql")
	must(t, err)
	d.run(t, "ALTER SCHEMA "+d.schema+" COLLATE utf8mb4_bin")
	s := sample{event: d.logged(t, string(script))[0], Layout: d.load(t, "t")}
	got, err := json.Marshal(s)
	must(t, err)
	if *update {
		must(t, os.WriteFile(path+".json", append(got, '\n'), 0o644))
	}
	want, err := os.ReadFile(path + ".json")
	must(t, err)
	if !bytes.Equal(got, bytes.TrimSpace(want)) {
		t.Errorf("%s.json differs from this; record it again with -update:\n%s", path, got)
	}
}

func readSample(t testing.TB, version string) *sample {
	t.Helper()
	encoded, err := os.ReadFile(samplePaths[version] + ".json")
	must(t, err)
	s := &sample{}
	must(t, json.Unmarshal(encoded, s))
	return s
}

func readSamples(t testing.TB) []*sample {
	t.Helper()
	return []*sample{readSample(t, "8.4"), readSample(t, stack.MariaDB)}
}

// collation knows the collations that the sample uses.
func (s *sample) collation(id int) (name, charset string, ok bool) {
	for _, c := range s.Layout.Columns {
		if c.CollationID == id {
			return c.Collation, c.Charset, true
		}
	}
	return "", "", false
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
