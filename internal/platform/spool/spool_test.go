package spool_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/platform/spool"
)

func TestBatchesComeBackInOrderFromAFileWithoutAName(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	s, err := spool.New[int]()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for _, batch := range [][]int{{1, 0}, nil, {0}} {
		if err := s.Add(batch); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		var got [][]int
		err := s.EachBatch(func(batch []int) error {
			got = append(got, batch)
			return nil
		})
		if err != nil || !reflect.DeepEqual(got, [][]int{{1, 0}, {0}}) || s.Count() != 3 {
			t.Errorf("it has %d values in %v (%v)", s.Count(), got, err)
		}
	}
	if names, err := os.ReadDir(folder); err != nil || len(names) > 0 {
		t.Errorf("the folder has %v (%v)", names, err)
	}
}

func TestAMissingFolderHasItsFix(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	if _, err := spool.File(); err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("the error is %v", err)
	}
}
