// Package export writes ended transfers as a batch file, and delivers it: once for a Request, and for each period for a Job.
//
// Invariants:
//   - The same transfers and layout give the same bytes, and the same manifest.
//   - A batch is complete in a temporary file before a byte of it leaves, so memory does not grow with it.
//   - A file has its name only once it is whole, unless it is written directly. A manifest only ever follows its own file.
//   - A job's receiver can have a file only after the state, and then Kafka, have recorded that its delivery has begun.
//     It is sent again only if it certainly has not arrived, if the receiver drops repeats, or at an operator's word.
//   - A job's periods adjoin, whatever becomes of its schedule or its name, and each is delivered, owed or held.
//   - No error holds a row's value, a password, a header's value, or an HTTP URL's path or query.
package export

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/binlane/binlane/internal/platform/spool"
)

// Manifest describes a batch.
type Manifest struct {
	Count  int    `json:"count"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
	// Incomplete counts the transfers for which the ledger lacks one of the chosen fields.
	Incomplete int       `json:"incomplete"`
	Format     Format    `json:"format"`
	Columns    []string  `json:"columns"`
	Since      time.Time `json:"since,omitzero"`
	Until      time.Time `json:"until,omitzero"`
}

// encoded returns the manifest's file, and that file's SHA-256.
func (m *Manifest) encoded() (text []byte, sum string) {
	text, _ = json.Marshal(m) // its times are in the years that JSON takes
	text = append(text, '\n')
	return text, fmt.Sprintf("%x", sha256.Sum256(text))
}

// Batch is a finished file that has no name yet. Close it.
type Batch struct {
	Manifest
	file *os.File
	// firstCall is the earliest time at which one of its transfers was sent, or zero.
	firstCall time.Time
}

// Write makes a batch of the transfers that each visits.
func (l *Layout) Write(each func(visit func(*Transfer) error) error) (_ *Batch, err error) {
	file, err := spool.File()
	if err != nil {
		return nil, err
	}
	b := &Batch{Manifest: Manifest{Format: l.format, Columns: l.names}, file: file}
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	digest := sha256.New()
	out := bufio.NewWriterSize(io.MultiWriter(file, digest), 64<<10)
	write, cells := l.begin(out), make([]cell, len(l.names))
	err = each(func(t *Transfer) error {
		complete, err := l.fill(cells, t)
		if err != nil {
			return err
		}
		b.Count++
		if !t.SentAt.IsZero() && (b.firstCall.IsZero() || t.SentAt.Before(b.firstCall)) {
			b.firstCall = t.SentAt
		}
		if !complete {
			b.Incomplete++
		}
		return unspooled(write(cells))
	})
	if err != nil {
		return nil, err
	}
	flushed := out.Flush()
	b.SHA256 = hex.EncodeToString(digest.Sum(nil))
	b.Bytes, err = file.Seek(0, io.SeekCurrent)
	return b, unspooled(errors.Join(flushed, err))
}

func unspooled(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("write a temporary file: %w; set TMPDIR to a folder with room for the export", err)
}

// Reader returns the batch's bytes from their start.
func (b *Batch) Reader() *io.SectionReader { return io.NewSectionReader(b.file, 0, b.Bytes) }

// Close frees the temporary file.
func (b *Batch) Close() { _ = b.file.Close() }
