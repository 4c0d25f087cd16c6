package journal

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
)

// filler gives each member that it meets a value of its own, so that none is forgotten or taken for another.
type filler struct {
	t     *testing.T
	count int
	// flags counts the booleans, of which only the one with the number set is true.
	flags, set int
}

func (f *filler) fill(v reflect.Value) {
	f.count++
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Date(2026, 3, 1, 0, 0, f.count, 1000, time.UTC)))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			f.fill(v.Field(i))
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		f.fill(v.Index(0))
		f.fill(v.Index(1))
	case v.Kind() == reflect.Bool:
		v.SetBool(f.flags == f.set)
		f.flags++
	case v.Kind() == reflect.String:
		v.SetString("\x00\xff" + strconv.Itoa(f.count))
	case v.CanInt():
		v.SetInt(-int64(f.count) << 40)
	case v.CanUint():
		v.SetUint(^uint64(f.count))
	default:
		f.t.Fatalf("the test cannot fill a %s", v.Type())
	}
}

// samples returns the zero T, and a full one for each of its booleans.
func samples[T any](t *testing.T) []T {
	all := make([]T, 1)
	for set, flags := 0, 1; set < flags; set++ {
		var sample T
		f := filler{t: t, set: set, count: set}
		f.fill(reflect.ValueOf(&sample).Elem())
		all, flags = append(all, sample), f.flags
	}
	return all
}

func readEntries(t *testing.T, column []byte, at time.Time) (entries []attempt.Entry) {
	read, err := Entries(column, at, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range read {
		entries = append(entries, *e)
	}
	return entries
}

func readDetails(t *testing.T, column []byte, at time.Time) []Detail {
	details, err := Details(column, at, nil)
	if err != nil {
		t.Fatal(err)
	}
	return details
}

func TestOnlyTheWantedTransfersAreRead(t *testing.T) {
	w := NewWriter(machine.Undated, 0)
	for _, id := range []string{"a", "b", "c"} {
		w.Entry(attempt.Entry{Transfer: id})
	}
	column, _ := w.Columns()
	read, err := Entries(column, time.Now(), map[string]bool{"b": true})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]*attempt.Entry{{Transfer: "b"}}, read); diff != "" {
		t.Errorf("(-wanted +read):\n%s", diff)
	}
}

func TestTheJournalKeepsEveryMemberOfAnEntry(t *testing.T) {
	entries, w := samples[attempt.Entry](t), NewWriter(machine.Undated, 0)
	for i := range entries {
		entries[i].Body, entries[i].Fields = nil, nil // they are a detail
		w.Entry(entries[i])
	}
	column, _ := w.Columns()
	if diff := cmp.Diff(entries, readEntries(t, column, time.Now())); diff != "" {
		t.Errorf("(-written +read):\n%s", diff)
	}
}

func TestTheJournalKeepsEveryMemberOfAnAnswerAndAPayload(t *testing.T) {
	details := []Detail{{Kept: machine.Kept{Ref: attempt.Ref{Seq: 7, Transfer: "a1"}}, IsPayload: true, CallBody: []byte("body"), Fields: []byte("fields")}}
	for _, answer := range samples[machine.Kept](t) {
		details = append(details, Detail{Kept: answer})
	}
	w := NewWriter(machine.Undated, 0)
	for _, d := range details {
		w.Detail(d)
	}
	_, column := w.Columns()
	if diff := cmp.Diff(details, readDetails(t, column, time.Now())); diff != "" {
		t.Errorf("(-written +read):\n%s", diff)
	}
}

// Ledgers keep their steps for good. If this fails, a change has made those unreadable, or writes others than the last release can read.
func TestTheJournalsFormatStaysAsItIsStored(t *testing.T) {
	var stored struct {
		At      time.Time
		Entries []attempt.Entry
		Answers []machine.Kept
		Columns map[string][]byte
	}
	text, err := os.ReadFile("testdata/step.json")
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&stored); err != nil {
		t.Fatal(err)
	}

	w := NewWriter(stored.At, 0)
	for _, e := range stored.Entries {
		w.Entry(e)
	}
	want := []Detail{{Kept: machine.Kept{Ref: stored.Entries[0].Ref()}, IsPayload: true, CallBody: []byte("body"), Fields: []byte("fields")}}
	for _, answer := range stored.Answers {
		want = append(want, Detail{Kept: answer})
	}
	for _, d := range want {
		w.Detail(d)
	}
	entries, details := w.Columns()
	for name, written := range map[string][]byte{"entries": entries, "details": details} {
		// Another compressor may make another frame of the same records.
		is, was := newDecoder(written, stored.At), newDecoder(stored.Columns[name], stored.At)
		if !bytes.Equal(is.records, was.records) || !slices.Equal(is.words, was.words) {
			t.Errorf("the column %s is now %s", name, base64.StdEncoding.EncodeToString(written))
		}
	}

	if diff := cmp.Diff(stored.Entries, readEntries(t, stored.Columns["entries"], stored.At)); diff != "" {
		t.Errorf("the entries (-stored +read):\n%s", diff)
	}
	if diff := cmp.Diff(want, readDetails(t, stored.Columns["details"], stored.At)); diff != "" {
		t.Errorf("the details (-stored +read):\n%s", diff)
	}
	if event := attempt.EventOf("event"); event != 0xb8e1f80bd70ae078 {
		t.Errorf("an event's digest is now %#x", event)
	}
}
