package cdc_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/transfer"
)

// work is a synthetic log in which each of rows changes once.
type work struct {
	name, table          string
	status               byte
	rows, perTransaction int
	shuffled             bool
}

// unmatched are the works that make no record.
var unmatched = []work{
	{name: "no move, 1000 a transaction", table: "transfers", status: done, rows: 10_000, perTransaction: 1000},
	{name: "no move, shuffled", table: "transfers", status: done, rows: 10_000, perTransaction: 1000, shuffled: true},
	{name: "no move, 1 a transaction", table: "transfers", status: done, rows: 1000, perTransaction: 1},
	{name: "another table, 1000 a transaction", table: "others", status: prepared, rows: 10_000, perTransaction: 1000},
	{name: "another table, 1 a transaction", table: "others", status: prepared, rows: 1000, perTransaction: 1},
}

// reader returns a function that takes the work from its events to its records' bytes, and counts those.
func (w work) reader(t testing.TB) func() (records int) {
	ids := make([]int, w.rows)
	for i := range ids {
		ids[i] = 1_000_000 + i
	}
	if w.shuffled {
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	}
	var log syntheticLog
	for some := range slices.Chunk(ids, w.perTransaction) {
		log.update(w.table, w.status, some...)
	}
	rule := transfer.Rule{
		Table: cdc.Table{Schema: "bank", Name: "transfers"}, ID: "id", User: "user_id", Status: "status",
		Fields:    []string{"amount", "bank_code", "account_no", "due_at"},
		IsTrigger: func(_ *column.Column, status []byte) (bool, error) { return string(status) == "PREPARATION", nil },
	}
	var (
		encoder transfer.Encoder
		value   []byte
		records int
	)
	reader := cdc.Reader{Commit: func(tx *cdc.Transaction) error {
		return rule.Fold(tx, transfer.KindBinlog, func(record *transfer.Record) error {
			value = encoder.Append(value[:0], record)
			records++
			return nil
		})
	}}
	feed, err := reader.Feeder(rule.Table, syntheticLayout)
	if err != nil {
		t.Fatal(err)
	}
	return func() int {
		records = 0
		if err := feed(log); err != nil {
			t.Fatal(err)
		}
		return records
	}
}

// With GTIDs, a transaction on the followed table would allocate the text of its own.
func TestWhatMakesNoRecordAllocatesNothing(t *testing.T) {
	for _, w := range unmatched {
		read, records := w.reader(t), 0
		if allocations := testing.AllocsPerRun(3, func() { records += read() }); allocations != 0 || records != 0 {
			t.Errorf("%s: %v allocations and %d records for %d rows", w.name, allocations, records, w.rows)
		}
	}
}

// BenchmarkRule measures all that the relay does between a verified event and a record's bytes.
func BenchmarkRule(b *testing.B) {
	moves := []work{
		{name: "moves, 1000 a transaction", rows: 10_000, perTransaction: 1000},
		{name: "moves, shuffled", rows: 10_000, perTransaction: 1000, shuffled: true},
		{name: "moves, 1 a transaction", rows: 10_000, perTransaction: 1},
		{name: "moves, 500000 a transaction", rows: 500_000, perTransaction: 500_000},
		{name: "moves, 500000 shuffled", rows: 500_000, perTransaction: 500_000, shuffled: true},
	}
	for _, w := range moves {
		w.table, w.status = "transfers", prepared
		b.Run(w.name, func(b *testing.B) { w.measure(b, w.rows) })
	}
	for _, w := range unmatched {
		b.Run(w.name, func(b *testing.B) { w.measure(b, 0) })
	}
}

func (w work) measure(b *testing.B, want int) {
	read := w.reader(b)
	b.ReportAllocs()
	for b.Loop() {
		if records := read(); records != want {
			b.Fatalf("got %d records, want %d", records, want)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*w.rows), "ns/row")
}
