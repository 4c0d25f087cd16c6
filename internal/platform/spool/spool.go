// Package spool keeps on disk what may not fit in memory.
//
// Invariant: a file loses its name before anything is written to it. So no row value
// outlives the process, however that ends.
package spool

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// File returns a temporary file without a name.
func File() (*os.File, error) {
	file, err := os.CreateTemp("", "binlane-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file: set TMPDIR to a writable folder (%w)", err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Spool is a list of batches in such a file. It keeps the exported fields of T.
type Spool[T any] struct {
	file    *os.File
	encoder *gob.Encoder
	count   int
}

// New returns an empty spool. Close it.
func New[T any]() (*Spool[T], error) {
	file, err := File()
	if err != nil {
		return nil, err
	}
	return &Spool[T]{file: file, encoder: gob.NewEncoder(file)}, nil
}

// Add appends a batch, unless that is empty. The caller may use the slice again.
func (s *Spool[T]) Add(batch []T) error {
	if len(batch) == 0 {
		return nil
	}
	s.count += len(batch)
	return s.encoder.Encode(batch)
}

// Count returns how many values the batches have together.
func (s *Spool[T]) Count() int { return s.count }

// EachBatch visits the batches in order, up to the first error.
func (s *Spool[T]) EachBatch(visit func([]T) error) error {
	decoder := gob.NewDecoder(io.NewSectionReader(s.file, 0, math.MaxInt64))
	for left := s.count; left > 0; {
		var batch []T
		if err := decoder.Decode(&batch); err != nil {
			return err
		}
		left -= len(batch)
		if err := visit(batch); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the file.
func (s *Spool[T]) Close() { _ = s.file.Close() }
