package export

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/cenkalti/backoff/v5"
)

// ManifestSuffix follows a file's name in that of its manifest.
const ManifestSuffix = ".manifest.json"

var errTaken = errors.New("a file of that name holds other bytes, or cannot be read to compare them: choose another name, or replace it with --force")

// files are those of this machine, or of an SFTP server.
type files interface {
	stat(name string) (fs.FileInfo, error)
	open(name string) (io.ReadCloser, error)
	// create makes a durable file.
	create(name string, content *io.SectionReader) error
	// rename needs the new name to be free.
	rename(from, to string) error
	remove(name string) error
}

// place is a file's name, on either.
type place struct {
	name    string
	replace bool
	// draft is the same for each try, so that none is left behind, and differs between runs, which may overlap.
	draft string
	// renamed means that a try got as far as giving the file its name.
	renamed bool
}

func newPlace(name string, replace bool) (*place, error) {
	folder, base := path.Split(name)
	if base == "" || base == "." || base == ".." {
		return nil, errors.New("this names a folder: add the file's name")
	}
	return &place{name: name, replace: replace, draft: folder + ".binlane-" + strings.ToLower(rand.Text()[:12]) + ".part"}, nil
}

// store puts the batch there and then its manifest. It leaves alone whichever is there already, so it may be repeated.
func (p *place) store(on files, b *Batch) (err error) {
	defer func() {
		if err != nil {
			_ = on.remove(p.draft)
		}
	}()
	switch found, err := look(on, p.name, b.Bytes, b.SHA256); {
	case err != nil:
		return err
	case found == same, found == unreadable && p.renamed:
	case found != absent && !p.replace:
		return errTaken
	default:
		if err := p.storeFile(on, b); err != nil {
			return err
		}
	}
	manifest := p.name + ManifestSuffix
	text, sum := b.encoded()
	if found, err := look(on, manifest, int64(len(text)), sum); err != nil || found == same {
		return err
	}
	if err := on.create(p.draft, io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text)))); err != nil {
		return err
	}
	if err := free(on, manifest); err != nil {
		return err
	}
	return on.rename(p.draft, manifest)
}

func (p *place) storeFile(on files, b *Batch) error {
	if err := on.create(p.draft, b.Reader()); err != nil {
		return err
	}
	if _, err := on.stat(p.name); err == nil && !p.replace {
		return errTaken // another run was quicker
	}
	if err := free(on, p.name+ManifestSuffix, p.name); err != nil {
		return err
	}
	p.renamed = true
	return on.rename(p.draft, p.name)
}

// free looks first, since some servers let nothing be removed, and say so even of a name that is free.
func free(on files, names ...string) error {
	for _, name := range names {
		_, err := on.stat(name)
		if err == nil {
			err = on.remove(name)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

type finding int

const (
	absent finding = iota
	same
	// unreadable has the right size.
	unreadable
	other
)

var errNoFile = errors.New("that name is a folder's or a device's: name a file")

func look(on files, name string, size int64, sum string) (finding, error) {
	switch info, err := on.stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return absent, nil
	case err != nil:
		return other, err
	case !info.Mode().IsRegular():
		return other, errNoFile
	case info.Size() != size:
		return other, nil
	}
	file, err := on.open(name)
	if errors.Is(err, fs.ErrPermission) {
		return unreadable, nil
	} else if err != nil {
		return other, err
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil || hex.EncodeToString(digest.Sum(nil)) != sum {
		return other, err
	}
	return same, nil
}

// explain makes an error that only a person can put right permanent, and adds its fix.
func (p *place) explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return backoff.Permanent(fmt.Errorf("there is no folder %s: create it", path.Dir(p.name)))
	case errors.Is(err, fs.ErrPermission):
		return backoff.Permanent(fmt.Errorf("%w: the account must be able to create and rename files in %s", fs.ErrPermission, path.Dir(p.name)))
	case errors.Is(err, errTaken), errors.Is(err, errNoFile):
		return backoff.Permanent(err)
	}
	return err
}
