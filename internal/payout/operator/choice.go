package operator

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"

	"github.com/binlane/binlane/internal/payout/ledger"
)

// choice holds the batches of entries that a filter chose, in a file without a name.
type choice struct {
	file    *os.File
	encoder *gob.Encoder
	batches int
}

func newChoice() (*choice, error) {
	file, err := os.CreateTemp("", "binlane-choice-")
	if err == nil {
		err = os.Remove(file.Name())
	}
	if err != nil {
		return nil, fmt.Errorf("a filter needs a temporary file: set TMPDIR to a writable folder (%w)", err)
	}
	return &choice{file: file, encoder: gob.NewEncoder(file)}, nil
}

func (c *choice) add(batch []ledger.Chosen) error {
	if len(batch) == 0 {
		return nil
	}
	c.batches++
	return c.encoder.Encode(batch)
}

func (c *choice) eachBatch(visit func([]ledger.Chosen) error) error {
	_, err := c.file.Seek(0, io.SeekStart)
	decoder := gob.NewDecoder(c.file)
	for left := c.batches; left > 0 && err == nil; left-- {
		var batch []ledger.Chosen
		if err = decoder.Decode(&batch); err == nil {
			err = visit(batch)
		}
	}
	return err
}

func (c *choice) close() { _ = c.file.Close() }
