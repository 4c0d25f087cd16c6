package spool_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/platform/spool"
)

func TestSorterAgreesWithAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	keys := []string{"", "\x00", "a", "a\x00", "b", "a long key", "a long key too", "a long kez"}
	for _, limit := range []int{1, 100, 5000, 1 << 20} {
		sorter := spool.Sorter{Limit: limit}
		for _, count := range []int{0, 1, 2, 700, 30} {
			var want, got [][2]string
			for i := range count {
				pair := [2]string{keys[random.IntN(len(keys))], strings.Repeat(strconv.Itoa(i), random.IntN(3)*random.IntN(100))}
				want = append(want, pair)
				if err := sorter.Add([]byte(pair[0]), []byte(pair[1])); err != nil {
					t.Fatal(err)
				}
				if held := sorter.Held(); held > max(limit, 700) {
					t.Fatalf("a sorter of %d bytes holds %d", limit, held)
				}
			}
			slices.SortStableFunc(want, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
			err := sorter.Sort()
			for err == nil {
				var key, value []byte
				if key, value, err = sorter.Next(); err == nil {
					got = append(got, [2]string{string(key), string(value)})
				}
			}
			if !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
				t.Fatalf("%d values in %d bytes: got %d values, and %v; they are not those of a stable sort", count, limit, len(got), err)
			}
			sorter.Reset()
		}
	}
}

func TestSorterNeedsAFolderOnlyPastItsLimit(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	sorter := spool.Sorter{Limit: 1000}
	defer sorter.Reset()
	if err := sorter.Add(nil, make([]byte, 600)); err != nil {
		t.Fatal(err)
	}
	if err := sorter.Add(nil, make([]byte, 600)); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Fatalf("got %v, want an error that names TMPDIR", err)
	}
}
