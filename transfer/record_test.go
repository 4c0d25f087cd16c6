package transfer_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/transfer"
)

const sampleValue = `{"v":1,"event_id":"e1","transfer_id":"42","user_id":"7","from":"DELAY","to":"PREPARATION",` +
	`"committed_at":"2026-03-01T15:30:00.120000Z",` +
	`"source":{"kind":"binlog","table":"bank.transfers","file":"binlog.000007","offset":5000000000,"gtid":"u:23","server":"u","file_created":9},` +
	`"fields":{"amount":"10500.00","rate":1e+21}}`

func sampleRecord() transfer.Record {
	return transfer.Record{
		EventID: "e1", TransferID: "42", UserID: "7", From: []byte(`"DELAY"`), To: []byte(`"PREPARATION"`),
		CommittedAt: time.Date(2026, 3, 2, 0, 30, 0, 120_000_000, time.FixedZone("KST", 9*60*60)),
		Source: transfer.Source{
			Kind: transfer.KindBinlog, Table: "bank.transfers", File: "binlog.000007", Offset: 5_000_000_000, GTID: "u:23", Server: "u", FileCreated: 9,
		},
		Fields: []byte(`{"amount":"10500.00","rate":1e+21}`),
	}
}

func TestRecordHasOneValue(t *testing.T) {
	record := sampleRecord()
	equal(t, "AppendJSON", string(record.AppendJSON([]byte("kept"))), "kept"+sampleValue)
	marshalled, err := json.Marshal(record)
	must(t, err)
	equal(t, "json.Marshal", string(marshalled), sampleValue)
	parsed, err := transfer.Parse([]byte(sampleValue))
	must(t, err)
	equal(t, "Parse", parsed, record)
}

func TestEncoderFollowsEachChangeOfTransaction(t *testing.T) {
	var encoder transfer.Encoder
	var record transfer.Record
	for _, change := range []func(){
		func() {},
		func() { record = sampleRecord() },
		func() { record.TransferID = "43" },
		func() { record.CommittedAt = record.CommittedAt.Add(time.Microsecond) },
		func() { record.Source.Offset++ },
		func() { record.Source.Kind = transfer.KindReplay },
	} {
		change()
		equal(t, "value", string(encoder.Append([]byte("kept"), &record)), string(record.AppendJSON([]byte("kept"))))
	}
}

func TestWhatARecordLacksIsNull(t *testing.T) {
	const want = `{"v":1,"event_id":"e1","transfer_id":"","user_id":null,"from":null,"to":2,"committed_at":"1970-01-01T00:00:01.000000Z",` +
		`"source":{"kind":"sweep","table":"a.b","file":null,"offset":0,"gtid":null,"server":null,"file_created":0},"fields":null}`
	record := transfer.Record{EventID: "e1", To: []byte("2"), CommittedAt: time.Unix(1, 0), Source: transfer.Source{Kind: transfer.KindSweep, Table: "a.b"}}
	equal(t, "value", string(record.AppendJSON(nil)), want)
	parsed, err := transfer.Parse([]byte(want))
	must(t, err)
	equal(t, "value after Parse", string(parsed.AppendJSON(nil)), want)
}

func TestIDsSurviveAsTheyAre(t *testing.T) {
	for _, id := range []string{"18446744073709551615", "007", "a \"b\"\\\n\x00<&>", "김😀\u2028", strings.Repeat("\x01", transfer.MaxIDBytes)} {
		record := sampleRecord()
		record.TransferID, record.UserID = id, id
		parsed, err := transfer.Parse(record.AppendJSON(nil))
		must(t, err)
		equal(t, "record", parsed, record)
	}
}

func TestParseTellsOtherValuesApart(t *testing.T) {
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sampleValue) }
	long := `"` + strings.Repeat(secret, 1000) + `"`
	for name, c := range map[string]struct {
		value string
		want  error
	}{
		"an unknown member":               {edit(`"v":1`, `"v":1,"added":[1]`), nil},
		"a replay":                        {edit(`"binlog"`, `"replay"`), nil},
		"a later version":                 {edit(`"v":1`, `"v":2`), transfer.ErrLaterVersion},
		"a later version with new types":  {edit(`"v":1`, `"v":2`, `"42"`, `42`), transfer.ErrLaterVersion},
		"a later version with a new time": {`{"committed_at":1772379000,"event_id":"e1","v":2}`, transfer.ErrLaterVersion},
		"another program's version":       {`{"v":2}`, transfer.ErrNotRecord},
		"nothing":                         {"", transfer.ErrNotRecord},
		"text":                            {secret, transfer.ErrNotRecord},
		"null":                            {"null", transfer.ErrNotRecord},
		"half a record":                   {sampleValue[:len(sampleValue)/2], transfer.ErrNotRecord},
		"no version":                      {edit(`"v":1,`, ``), transfer.ErrNotRecord},
		"no event id":                     {edit(`"e1"`, `null`), transfer.ErrNotRecord},
		"no transfer id":                  {edit(`"transfer_id":"42",`, ``), transfer.ErrNotRecord},
		"no time":                         {edit(`"committed_at"`, `"at"`), transfer.ErrNotRecord},
		"a number for an id":              {edit(`"42"`, `42`), transfer.ErrNotRecord},
		"an unknown kind":                 {edit(`"binlog"`, `"manual"`), transfer.ErrNotRecord},
		"a long event id":                 {edit(`"e1"`, long), transfer.ErrNotRecord},
		"a long transfer id":              {edit(`"42"`, long), transfer.ErrNotRecord},
		"a long user id":                  {edit(`"7"`, long), transfer.ErrNotRecord},
		"a long file":                     {edit(`"binlog.000007"`, long), transfer.ErrNotRecord},
		"a long GTID":                     {edit(`"u:23"`, long), transfer.ErrNotRecord},
		"a long server":                   {edit(`"u"`, long), transfer.ErrNotRecord},
	} {
		_, err := transfer.Parse([]byte(c.value))
		if !errors.Is(err, c.want) || err != nil && strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func scannable() []string {
	return []string{sampleValue, strings.NewReplacer(`"7"`, "null", `"DELAY"`, "null", `"PREPARATION"`, "20", `"42"`, `"김"`).Replace(sampleValue)}
}

// checkScan reports whether the quick way took the value, and fails if the general way reads it otherwise.
func checkScan(t *testing.T, value []byte) bool {
	scanned, took := transfer.ScanRecord(value)
	if !took {
		return false
	}
	if want, ok := transfer.UnmarshalRecord(value); !ok || !reflect.DeepEqual(scanned, want) {
		t.Fatalf("%q is scanned as %+v, but unmarshalled as %+v, %v", value, scanned, want, ok)
	}
	return true
}

func TestScanAgreesWithUnmarshalAfterAnyEdit(t *testing.T) {
	for _, value := range scannable() {
		equal(t, "the usual value is scanned", checkScan(t, []byte(value)), true)
		for at := range len(value) {
			for _, edit := range []string{"", " ", "0", "9", "-", ".", "e", "n", `"`, `\`, ",", "}", "\n", "\xff"} {
				checkScan(t, []byte(value[:at]+edit+value[at:]))
				checkScan(t, []byte(value[:at]+edit+value[at+1:]))
			}
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, value := range scannable() {
		f.Add([]byte(value))
	}
	f.Fuzz(func(t *testing.T, value []byte) { checkScan(t, value) })
}

func BenchmarkParse(b *testing.B) {
	value := []byte(sampleValue)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := transfer.Parse(value); err != nil {
			b.Fatal(err)
		}
	}
}
