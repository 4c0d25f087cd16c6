package target

import (
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/route/feed"
)

// TestMain fixes the seed, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	stacktest.Main(m)
}

const pipeline = "shop"

var orders = cdc.Table{Schema: "shop", Name: "orders"}

// failer is a testing.T or a rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t failer, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// secret is a row's value that no error may hold.
const secret = "s3cret"

func says(t failer, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), secret) {
		t.Fatalf("got the error %v, want one with %q and no row value", err, words)
	}
}

func version(n int) string { return fmt.Sprintf("%013d.%010d.%012d.%010d", 1, 1, n, 0) }

// made returns a record in the feed's envelope, with the nth version. The rows are JSON.
func made(op feed.Op, n int, before, after string) *record {
	return &record{Head: feed.Head{Op: op, Version: version(n)}, value: fmt.Appendf(nil,
		`{"op":%q,"version":%q,"before":%s,"after":%s,"ts_ms":1,"source":{"name":%q,"db":%q,"table":%q}}`,
		op, version(n), before, after, pipeline, orders.Schema, orders.Name)}
}

func put(n int, row string) *record  { return made(feed.OpCreate, n, "null", row) }
func read(n int, row string) *record { return made(feed.OpRead, n, "null", row) }
func gone(n int, row string) *record { return made(feed.OpDelete, n, row, "null") }

// keyed returns a record of a key, whose row has only that as its id.
func keyed(op feed.Op, key string, n int) *record {
	r := made(op, n, "null", fmt.Sprintf(`{"id":%q}`, key))
	r.key = []byte(key)
	return r
}

// in gives the record the feed's turn that published it.
func (r *record) in(runner int64) *record {
	r.Turn = runner
	return r
}

func changed(key string, n int) *record { return keyed(feed.OpUpdate, key, n) }
func found(key string, n int) *record   { return keyed(feed.OpRead, key, n) }
