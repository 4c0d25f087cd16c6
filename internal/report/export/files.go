package export

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/pkg/sftp"
)

// files are those of this machine, or of an SFTP server.
type files interface {
	stat(name string) (fs.FileInfo, error)
	open(name string) (io.ReadCloser, error)
	// create makes a durable file. It calls opened once the file exists, and writes nothing if that fails.
	create(name string, replace bool, opened func() error, c content) error
	// rename needs the new name to be free.
	rename(from, to string) error
	remove(name string) error
}

func createFlags(replace bool) int {
	if replace {
		return os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	}
	return os.O_WRONLY | os.O_CREATE | os.O_TRUNC | os.O_EXCL
}

// refused reports whether err is an answer, by which a request was not carried out. A missing file is no refusal.
func refused(err error) bool {
	_, answered := errors.AsType[*sftp.StatusError](err)
	return answered || errors.Is(err, fs.ErrPermission)
}

// free looks first, since some servers let nothing be removed, and say so even of a name that is free.
func free(on files, names ...string) error {
	for _, name := range names {
		_, err := on.stat(name)
		switch {
		case err == nil:
			err = on.remove(name)
		case refused(err):
			_ = on.remove(name) // if it is there and stays, the rename fails
			err = nil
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
	// hidden means that the account may not stat.
	hidden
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
	case refused(err):
		return hidden, nil
	case err != nil:
		return other, err
	case !info.Mode().IsRegular():
		return other, errNoFile
	case info.Size() != size:
		return other, nil
	}
	file, err := on.open(name)
	if refused(err) || errors.Is(err, fs.ErrNotExist) { // the receiver may have just taken it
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
