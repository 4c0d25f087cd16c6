package export

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func batchOf(t *testing.T, memo string) (*Batch, string) {
	t.Helper()
	return written(t, Flags{Format: "csv", Columns: []string{"memo"}}, withMemo(memo))
}

func owed(b *Batch) *delivery {
	return &delivery{Progress: Progress{Stage: Owed}, batch: b, record: unrecorded{}}
}

// deliver returns how many tries were followed by another.
func deliver(t *testing.T, b *Batch, out string, s Settings, replace bool) (retries int, err error) {
	t.Helper()
	to, err := ParseDestination(out, s, replace)
	if err != nil {
		return 0, err
	}
	if s.Timeout == 0 {
		s.Timeout, s.RetryFor = time.Minute, time.Minute
	}
	err = b.Deliver(t.Context(), to, s, func(error, time.Duration) { retries++ })
	return retries, err
}

// wantDelivered requires that the folder holds the file, its manifest, and nothing else.
func wantDelivered(t *testing.T, path string, b *Batch, text string) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	described, err := os.ReadFile(path + ManifestSuffix)
	must(t, err)
	var m Manifest
	must(t, json.Unmarshal(described, &m))
	all, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	if string(got) != text || m.SHA256 != b.SHA256 || m.Count != b.Count || len(all) != 2 {
		t.Fatalf("the folder holds %v, with %.80q and %s", all, got, described)
	}
}

// testFolder holds a kind of destination to the rules for files. prefix leads to folder.
func testFolder(t *testing.T, prefix, folder string, s Settings) {
	t.Helper()
	first, firstText := batchOf(t, "one")
	second, secondText := batchOf(t, "two")
	out, path := prefix+"/월세.csv", filepath.Join(folder, "월세.csv")
	send := func(b *Batch, out string, replace bool) error {
		retries, err := deliver(t, b, out, s, replace)
		if retries > 0 {
			t.Errorf("%s was tried again %d times", out, retries)
		}
		return err
	}
	must(t, send(first, out, false))
	wantDelivered(t, path, first, firstText)

	before, err := os.Stat(path)
	must(t, errors.Join(err, os.Remove(path+ManifestSuffix), send(first, out, false)))
	if after, err := os.Stat(path); err != nil || !os.SameFile(before, after) {
		t.Errorf("the same bytes were delivered again (%v)", err)
	}
	wantError(t, send(second, out, false), "--force")
	wantDelivered(t, path, first, firstText)

	must(t, send(second, out, true))
	wantError(t, send(first, prefix+"/nowhere/a.csv", false), "there is no folder")
	wantError(t, send(first, prefix+"/", true), "add the file's name")
	wantError(t, send(first, prefix+"/../"+filepath.Base(folder), true), "name a file")
	wantDelivered(t, path, second, secondText)
}

func TestALocalFile(t *testing.T) {
	folder := t.TempDir()
	testFolder(t, folder, folder, Settings{})
}

// dying files do so many changes, half of the next if that is a write, and none after.
type dying struct {
	local
	left *int
}

var errDied = errors.New("died")

func (d dying) do(change func() error) error {
	*d.left--
	if *d.left < 0 {
		return errDied
	}
	return change()
}

func half(c content) content {
	text, _ := io.ReadAll(c)
	return bytes.NewReader(text[:len(text)/2])
}

func (d dying) create(name string, replace bool, opened func() error, c content) error {
	if *d.left == 0 {
		_ = d.local.create(name, replace, opened, half(c))
	}
	return d.do(func() error { return d.local.create(name, replace, opened, c) })
}

func (d dying) rename(from, to string) error {
	return d.do(func() error { return d.local.rename(from, to) })
}

func (d dying) remove(name string) error { return d.do(func() error { return d.local.remove(name) }) }

func TestACrashAtAnyStepLeavesNoPartAndNoWrongManifest(t *testing.T) {
	old, oldText := batchOf(t, "old")
	b, text := batchOf(t, "new")
	sums := map[string]string{oldText: old.SHA256, text: b.SHA256}
	for steps, done := 0, false; !done; steps++ {
		path := filepath.Join(t.TempDir(), "a.csv")
		_, err := deliver(t, old, path, Settings{}, false)
		must(t, err)
		p, err := newPlace(path, true)
		must(t, err)
		if err = p.store(t.Context(), dying{left: new(steps)}, owed(b)); !errors.Is(err, errDied) {
			must(t, err)
			wantDelivered(t, path, b, text)
			done = true
		}
		got, missing := os.ReadFile(path)
		if missing == nil && sums[string(got)] == "" {
			t.Errorf("after %d steps the file is %q", steps, got)
		}
		if described, err := os.ReadFile(path + ManifestSuffix); err == nil && (missing != nil || !strings.Contains(string(described), sums[string(got)])) {
			t.Errorf("after %d steps %q has the manifest %s", steps, got, described)
		}
	}
}

// raced files have another run finish while a draft is written.
type raced struct {
	local
	other func()
}

func (r raced) create(name string, replace bool, opened func() error, c content) error {
	r.other()
	return r.local.create(name, replace, opened, c)
}

func TestARunThatOverlapsAnotherLeavesItsFile(t *testing.T) {
	quick, text := batchOf(t, "quick")
	slow, _ := batchOf(t, "slow")
	path := filepath.Join(t.TempDir(), "a.csv")
	p, err := newPlace(path, false)
	must(t, err)
	wantError(t, p.store(t.Context(), raced{other: func() {
		_, err := deliver(t, quick, path, Settings{}, false)
		must(t, err)
	}}, owed(slow)), "--force")
	wantDelivered(t, path, quick, text)
}

// dropBox files cannot be read back.
type dropBox struct{ dying }

func (dropBox) open(string) (io.ReadCloser, error) { return nil, os.ErrPermission }

func TestARetryKnowsItsOwnFileInAFolderThatCannotBeRead(t *testing.T) {
	b, text := batchOf(t, "rent")
	path := filepath.Join(t.TempDir(), "a.csv")
	p, err := newPlace(path, false)
	must(t, err)
	d := owed(b)
	must(t, p.writeDraft(t.Context(), local{}, d)) // whose last answer is lost
	must(t, p.store(t.Context(), dropBox{dying{left: new(9)}}, d))
	wantDelivered(t, path, b, text)

	later, err := newPlace(path, false)
	must(t, err)
	wantError(t, later.store(t.Context(), dropBox{dying{left: new(9)}}, owed(b)), "--force")
}

func TestWrongDestinationsNameTheFixAndNoSecret(t *testing.T) {
	for out, want := range map[string]string{
		"ftp://127.0.0.1/a":             "ftp:// is not supported",
		"sftp://u:s3cret@127.0.0.1/a":   "export.sftp.password",
		"https://s3cret@127.0.0.1/a":    "export.http.headers",
		"https://127.0.0.1/%zz?s3cret":  "this is no URL",
		"sftp://127.0.0.1/a":            "has no account",
		"sftp://u@127.0.0.1/a#1.csv":    "%23",
		"sftp://u@127.0.0.1/in/day.csv": "export.sftp.known_hosts_file",
	} {
		_, err := ParseDestination(out, Settings{}, false)
		wantError(t, err, want)
		if strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%v holds the secret", err)
		}
	}
}
