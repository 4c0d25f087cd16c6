package position

import (
	"context"
	"fmt"
	"regexp"
	"time"
	"unicode/utf8"
)

// Named is a checkpoint that was saved under a name.
type Named struct {
	Name       string
	Checkpoint Checkpoint
	SavedAt    time.Time
}

// nameForm leaves the length to isName: a counted repetition of Unicode's letters compiles to megabytes.
var nameForm = regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]*$`)

func isName(text string) bool {
	return utf8.RuneCountInString(text) <= 64 && nameForm.MatchString(text)
}

// CheckName returns an error unless a checkpoint can be saved under name.
func CheckName(name string) error {
	if !isName(name) {
		return fmt.Errorf("%.80q cannot name a position: use at most 64 letters, digits, '_', '.' and '-', starting with a letter or digit", name)
	}
	if spec, err := Parse(name); err != nil || spec.Form != FormName {
		return fmt.Errorf("%q would be read as another form of position: choose another name, such as %q", name, "at-"+name)
	}
	return nil
}

// SaveNamed stores a checkpoint under name, in place of any that had it.
func (s *Store) SaveNamed(ctx context.Context, name string, checkpoint Checkpoint) error {
	if err := CheckName(name); err != nil {
		return err
	}
	data, err := checkpoint.encode()
	if err != nil {
		return err
	}
	_, err = s.db.ExecContext(ctx, `REPLACE INTO named_checkpoints (reader, name, checkpoint, saved_at)
		VALUES (?, ?, ?, UTC_TIMESTAMP(6))`, s.reader, name, data)
	return describe("save the named position", err)
}

// LoadNamed returns the checkpoint saved under name, or ErrNotFound.
func (s *Store) LoadNamed(ctx context.Context, name string) (Checkpoint, error) {
	var data []byte
	err := s.db.QueryRowContext(ctx, `SELECT checkpoint FROM named_checkpoints WHERE reader = ? AND name = ?`,
		s.reader, name).Scan(&data)
	if err != nil {
		return Checkpoint{}, describe("load the named position", err)
	}
	return decodeCheckpoint(data)
}

// DeleteNamed removes the checkpoint saved under name, if there is one.
func (s *Store) DeleteNamed(ctx context.Context, name string) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM named_checkpoints WHERE reader = ? AND name = ?`, s.reader, name)
	return describe("delete the named position", err)
}

// List returns the named checkpoints, oldest first.
func (s *Store) List(ctx context.Context) ([]Named, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT name, checkpoint, saved_at FROM named_checkpoints
		WHERE reader = ? ORDER BY saved_at, name`, s.reader)
	if err != nil {
		return nil, describe("list positions", err)
	}
	defer rows.Close()
	var all []Named
	for rows.Next() {
		var (
			named Named
			data  []byte
		)
		if err := rows.Scan(&named.Name, &data, &named.SavedAt); err != nil {
			return nil, describe("list positions", err)
		}
		if named.Checkpoint, err = decodeCheckpoint(data); err != nil {
			return nil, err
		}
		all = append(all, named)
	}
	return all, describe("list positions", rows.Err())
}
