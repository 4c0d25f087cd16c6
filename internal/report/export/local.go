package export

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cenkalti/backoff/v5"
)

// local is a file on this machine.
type local struct{ *place }

func newLocal(name string, replace bool) (Destination, error) {
	p, err := newPlace(name, replace)
	return local{p}, err
}

func (l local) String() string { return l.name }

func (l local) put(ctx context.Context, d *delivery) error {
	return backoff.Permanent(l.explain(l.store(ctx, l, d), ""))
}

func (l local) probe(context.Context) (string, error) {
	const writeAndSearch = 0o3
	if err := syscall.Access(filepath.Dir(l.name)+"/.", writeAndSearch); err != nil {
		return "", backoff.Permanent(l.explain(err, ""))
	}
	return "this account may write to its folder", nil
}

func (local) stat(name string) (fs.FileInfo, error)   { return os.Stat(name) }
func (local) open(name string) (io.ReadCloser, error) { return os.Open(name) }
func (local) remove(name string) error                { return os.Remove(name) }

func (local) create(name string, replace bool, opened func() error, c content) error {
	file, err := os.OpenFile(name, createFlags(replace), 0o640)
	if err != nil {
		return err
	}
	if err = opened(); err == nil {
		_, err = io.Copy(file, c)
	}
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
