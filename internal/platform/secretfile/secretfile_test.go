package secretfile

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Error(err)
	}
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	for _, saved := range []string{"a b", "a b\n", "a b\r\n\r\n", "\ufeffa b\r\n", "\xff\xfea\x00 \x00b\x00\r\x00\n\x00"} {
		write(t, path, saved)
		if got, err := Read(path); got != "a b" || err != nil {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
	for saved, want := range map[string]string{"\n": "is empty", strings.Repeat("x", sizeLimit+1): "over 64 KB"} {
		write(t, path, saved)
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Read(t.TempDir()); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a folder: got %v", err)
	}
}

func TestAHalfWrittenFileIsNotBelieved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "token")
		write(t, path, "old")
		w, began := NewWatch(map[string]string{path: "old"}), time.Now()
		if got, _ := w.Read(t.Context(), path); got != "old" || time.Since(began) != 0 {
			t.Errorf("got %q after %s", got, time.Since(began))
		}

		write(t, path, "")
		go func() {
			for _, part := range []string{"n", "ne", "new"} {
				time.Sleep(settleTime * 9 / 10)
				write(t, path, part)
			}
		}()
		hurried, cancel := context.WithTimeout(t.Context(), settleTime/10)
		defer cancel()
		if got, err := w.Read(hurried, path); err == nil {
			t.Errorf("in a hurry: got %q", got)
		}
		if got, err := w.Read(t.Context(), path); got != "new" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
