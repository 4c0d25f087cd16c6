package position

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
)

// checkpointVersion is the format of a stored checkpoint.
const checkpointVersion = 1

// Checkpoint is all that a reader needs to go on from a position.
type Checkpoint struct {
	// Position is where the first unhandled transaction begins.
	Position Position `json:"position"`
	// Prepared is where the oldest XA transaction begins that was prepared but
	// undecided at Position. Its rows must be read again from there.
	Prepared *Position `json:"prepared,omitempty"`
	// Handled holds the GTIDs of transactions that were read on another server, and
	// that this one logged in another order: some of them come after Position.
	Handled string `json:"handled,omitempty"`
	// Layouts describes the tables as they were at Position. It is the reader's
	// own document, kept as it is.
	Layouts json.RawMessage `json:"layouts,omitempty"`
	// Note is a small document of the caller's own, which is stored in one step with the rest. No reader looks at it.
	Note json.RawMessage `json:"note,omitempty"`
}

type storedCheckpoint struct {
	Version int `json:"v"`
	Checkpoint
}

func (c Checkpoint) encode() ([]byte, error) {
	return json.Marshal(storedCheckpoint{Version: checkpointVersion, Checkpoint: c})
}

// split encodes the checkpoint without its layouts, and returns their digest.
func (c Checkpoint) split() (place, digest []byte, err error) {
	sum := sha256.Sum256(c.Layouts)
	c.Layouts = nil
	place, err = c.encode()
	return place, sum[:], err
}

func decodeCheckpoint(data []byte) (Checkpoint, error) {
	var stored storedCheckpoint
	err := json.Unmarshal(data, &stored) // fills in the version even if another member has a new type
	switch {
	case stored.Version > checkpointVersion:
		return Checkpoint{}, fmt.Errorf("the stored checkpoint has format %d and this binlane reads format %d: upgrade binlane",
			stored.Version, checkpointVersion)
	case err != nil:
		return Checkpoint{}, fmt.Errorf("the stored checkpoint is damaged: %w", err)
	case stored.Version != checkpointVersion:
		return Checkpoint{}, errors.New("the stored checkpoint is damaged: it names no format")
	}
	return stored.Checkpoint, nil
}
