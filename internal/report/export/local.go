package export

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cenkalti/backoff/v5"
)

// local is a file on this machine.
type local struct{ *place }

func newLocal(name string, replace bool) (Destination, error) {
	p, err := newPlace(name, replace)
	return local{p}, err
}

func (l local) String() string { return l.name }

func (l local) put(_ context.Context, b *Batch) error {
	return backoff.Permanent(l.explain(l.store(l, b)))
}

func (local) stat(name string) (fs.FileInfo, error)   { return os.Stat(name) }
func (local) open(name string) (io.ReadCloser, error) { return os.Open(name) }
func (local) remove(name string) error                { return os.Remove(name) }

func (local) create(name string, content *io.SectionReader) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

func (local) rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
