package rig

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"
)

func TestAScopeUndoesOnlyItsOwnStepsLastFirst(t *testing.T) {
	r, err := New("test")
	if err != nil {
		t.Fatal(err)
	}
	var undone []string
	step := func(name string) {
		r.OnClose(func() error {
			undone = append(undone, name)
			return nil
		})
	}
	step("server")
	closeScope := r.Scope()
	step("bank")
	step("process")
	closeScope()
	if want := []string{"process", "bank"}; !slices.Equal(undone, want) {
		t.Errorf("the scope undid %v, want %v", undone, want)
	}
	r.Close()
	if want := []string{"process", "bank", "server"}; !slices.Equal(undone, want) {
		t.Errorf("the rig undid %v, want %v", undone, want)
	}
	if _, err := os.Stat(r.Folder); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder is left: %v", err)
	}
}
