package export

import (
	"crypto/sha256"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q", err, part)
	}
}

var fields = []string{"amount", "memo", "State"}

func write(f Flags, transfers ...Transfer) (*Batch, error) {
	layout, err := NewLayout(f, fields, Results{})
	if err != nil {
		return nil, err
	}
	return layout.Write(func(visit func(*Transfer) error) error {
		for _, t := range transfers {
			if err := visit(&t); err != nil {
				return err
			}
		}
		return nil
	})
}

// written returns a batch and its text, which its manifest must describe.
func written(t *testing.T, f Flags, transfers ...Transfer) (*Batch, string) {
	t.Helper()
	b, err := write(f, transfers...)
	must(t, err)
	t.Cleanup(b.Close)
	text, err := io.ReadAll(b.Reader())
	must(t, err)
	if b.Count != len(transfers) || b.SHA256 != fmt.Sprintf("%x", sha256.Sum256(text)) {
		t.Errorf("the manifest is %+v", b.Manifest)
	}
	return b, string(text)
}

func withMemo(memo string) Transfer {
	return Transfer{ID: "1", Fields: []byte(`{"memo":` + quoted(memo) + `}`)}
}

func TestEachFormat(t *testing.T) {
	paid := Transfer{
		ID: "1", User: "7", Key: "p:1:1", State: "succeeded", SentAt: time.Unix(0, 0), EndedAt: time.Unix(1, 5000).In(time.FixedZone("", 3600)),
		Fields: []byte(`{"Amount":"-90071992547409930.01","memo":null,"state":{"a":1.10}}`),
	}
	const times = "1970-01-01T00:00:00.000000Z,1970-01-01T00:00:01.000005Z"
	some := []string{"transfer_id", " WON = amount", "memo", "fields.state"}
	for want, f := range map[string]Flags{
		"transfer_id,user_id,state,key,sent_at,ended_at,amount,memo,fields.State\n1,7,succeeded,p:1:1," + times + `,-90071992547409930.01,,"{""a"":1.10}"`: {
			Format: "CSV", Columns: DefaultColumns(fields, false),
		},
		`{"transfer_id":"1","WON":"-90071992547409930.01","memo":null,"fields.state":{"a":1.10}}`: {Format: "jsonl", Columns: some},
		"transfer_id|WON|memo|fields.state\n1|-90071992547409930.01||{%22a%22:1.10}":              {Format: "delimited", Columns: some},
		"1\t-90071992547409930.01":                      {Format: "delimited", Delimiter: "tab", NoHeader: true, Columns: some[:2]},
		"transfer_id=1&WON=-90071992547409930.01&memo=": {Format: "pairs", Columns: some[:3]},
		"memo\n\"\"": {Format: "csv", Columns: some[2:3]},
	} {
		if b, got := written(t, f, paid); got != want+"\n" || b.Incomplete != 0 {
			t.Errorf("%+v: %d incomplete in\n%swant\n%s", f, b.Incomplete, got, want)
		}
	}
}

func TestAnyValueStaysTextAndComesBack(t *testing.T) {
	values := []string{
		"", "월세", "a,b|c&d;e\tf¦g", "two\nlines", "a\rb", "a\u2028b\u0085c\x00", `"quoted"`, "100%", "%41", "a=b+c", "'", "'=1", `\.`, " lead",
		"=1+1", "+82", "-1+1", "@SUM(A1)", "\t=1", "  =1", "\r=1", "\ufeff=1", "＝1", "-", "-1\n=2",
	}
	unescape := func(text string) string {
		plain, err := url.PathUnescape(text)
		must(t, err)
		return plain
	}
	split := func(delimiter string) func(string) (string, string) {
		return func(line string) (string, string) {
			parts := strings.Split(line, delimiter)
			if len(parts) != 2 {
				t.Fatalf("%q has %d values", line, len(parts))
			}
			return parts[0], unescape(parts[0])
		}
	}
	for _, c := range []struct {
		Flags
		// read returns the first cell as a spreadsheet sees it, and as a program decodes it.
		read func(line string) (shown, value string)
	}{
		{Flags{Format: "delimited", NoHeader: true}, split("|")},
		{Flags{Format: "delimited", NoHeader: true, Delimiter: `\t`}, split("\t")},
		{Flags{Format: "delimited", NoHeader: true, Delimiter: "¦"}, split("¦")},
		{Flags{Format: "pairs"}, func(line string) (string, string) {
			pairs, err := url.ParseQuery(line)
			must(t, err)
			shown, _, _ := strings.Cut(strings.TrimPrefix(line, "memo="), "&")
			return shown, pairs.Get("memo")
		}},
		{Flags{Format: "csv", NoHeader: true}, func(line string) (string, string) {
			rows, err := csv.NewReader(strings.NewReader(line)).ReadAll()
			must(t, err)
			if len(rows) != 1 || len(rows[0]) != 2 {
				t.Fatalf("%q reads as %q", line, rows)
			}
			return rows[0][0], strings.TrimPrefix(rows[0][0], "'")
		}},
		{Flags{Format: "jsonl"}, func(line string) (string, string) {
			var read struct{ Memo string }
			must(t, json.Unmarshal([]byte(line), &read))
			return "", read.Memo
		}},
	} {
		c.Columns = []string{"memo", "transfer_id"}
		for _, value := range values {
			_, text := written(t, c.Flags, withMemo(value))
			line := strings.TrimSuffix(text, "\n")
			shown, back := c.read(line)
			if back != value {
				t.Errorf("%s: %q comes back as %q", c.Format, value, back)
			}
			if strings.IndexAny(strings.TrimLeft(shown, " \t\r\ufeff"), "=+-@＝") == 0 {
				t.Errorf("%s: %q is a formula", c.Format, shown)
			}
			if c.Format != "csv" && strings.ContainsAny(line, "\r\n\u2028") {
				t.Errorf("%s: %q is more than a line", c.Format, line)
			}
		}
	}
}

func TestMissingFieldsAreCountedAndPrunedOnesRefused(t *testing.T) {
	f := Flags{Format: "csv", Columns: []string{"transfer_id", "memo"}}
	b, text := written(t, f, withMemo("a"), Transfer{ID: "2"}, Transfer{ID: "3", Fields: []byte(`{"amount":1}`)})
	if b.Incomplete != 2 || text != "transfer_id,memo\n1,a\n2,\n3,\n" {
		t.Errorf("%d incomplete in %q", b.Incomplete, text)
	}
	pruned := Transfer{ID: "4", Fields: []byte("null"), Pruned: true}
	_, err := write(f, withMemo("a"), pruned)
	wantError(t, err, "state.retention")
	if _, text := written(t, Flags{Format: "pairs", Columns: []string{"transfer_id"}}, pruned); text != "transfer_id=4\n" {
		t.Errorf("without fields: %q", text)
	}
}

func TestWrongFlags(t *testing.T) {
	id := []string{"transfer_id"}
	for want, f := range map[string]Flags{
		"use jsonl, csv":             {Format: "xml", Columns: id},
		"use --format delimited":     {Format: "csv", Delimiter: ";", Columns: id},
		`--delimiter is "||"`:        {Format: "delimited", Delimiter: "||", Columns: id},
		`--delimiter is "%"`:         {Format: "pairs", Delimiter: "%", Columns: id},
		`--delimiter is "7"`:         {Format: "pairs", Delimiter: "7", Columns: id},
		"leave out --no-header":      {Format: "jsonl", NoHeader: true, Columns: id},
		`no column "A=amout": use s`: {Format: "csv", Columns: []string{"A=amout"}},
		"named twice":                {Format: "csv", Columns: []string{"memo", "memo=amount"}},
		"no column is named":         {Format: "csv"},
	} {
		_, err := NewLayout(f, fields, Results{})
		wantError(t, err, want)
	}
}
