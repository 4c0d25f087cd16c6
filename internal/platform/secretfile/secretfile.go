// Package secretfile reads a value that has a file to itself, as Kubernetes and Vault deliver secrets.
//
// An error names the file, and never holds its text.
package secretfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// sizeLimit is in bytes.
	sizeLimit = 64 << 10
	// settleTime is how long a file must stay the same before a change is believed, since it may be half written.
	settleTime = 250 * time.Millisecond
)

// Read returns a file's text, without the byte-order mark and the last line breaks that editors add.
func Read(path string) (string, error) {
	data, err := readRegular(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // the message has the path already
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the file %s: %w", path, err)
	}
	text := strings.TrimRight(string(data), "\r\n")
	if text == "" {
		return "", fmt.Errorf("the file %s is empty", path)
	}
	return text, nil
}

// readRegular refuses a pipe, which would block, and could not be read again.
func readRegular(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > sizeLimit:
		return nil, errors.New("it is over 64 KB")
	}
	return os.ReadFile(path) //nolint:gosec // the user names the file
}

// Watch reads files that may be rewritten at any time. It is safe for concurrent use.
type Watch struct {
	mu   sync.Mutex
	seen map[string]sighting
}

// A sighting is what a file has held since some time. Its text is "" if it could not be read.
type sighting struct {
	text  string
	since time.Time
}

// NewWatch takes the texts that files are known to have, by their paths.
func NewWatch(known map[string]string) *Watch {
	w := &Watch{seen: map[string]sighting{}}
	for path, text := range known {
		w.seen[path] = sighting{text: text}
	}
	return w
}

// Read is the package's Read, but waits while the file is changing. It looks at the text and not at
// the file's times, so it does not matter how the file was replaced.
func (w *Watch) Read(ctx context.Context, path string) (string, error) {
	for {
		began := time.Now()
		text, err := Read(path)
		wait := w.note(path, text).Add(settleTime).Sub(began)
		if wait <= 0 {
			return text, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return "", fmt.Errorf("the file %s is still changing", path)
		}
	}
}

func (w *Watch) note(path, text string) (since time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last, ok := w.seen[path]; !ok || last.text != text {
		w.seen[path] = sighting{text, time.Now()}
	}
	return w.seen[path].since
}
