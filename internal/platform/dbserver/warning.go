package dbserver

import (
	"errors"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// ErrWarned means that a statement gave a warning about a value, and that its packet ended there.
var ErrWarned = errors.New("the server warned of a value")

// WithoutWarnings returns statements for a packet, which ends after the statement if that warns of a value. Some warnings
// are about the SQL itself, such as a deprecated spelling. So the rehearsal, which has the same SQL and touches no row, counts those first.
func WithoutWarnings(rehearsal, statement string) []string {
	return []string{rehearsal, "SET @binlane_warnings = @@warning_count", statement, Require("@@warning_count <= @binlane_warnings")}
}

// NoWarnings reads the last answer to WithoutWarnings.
func (a *Answers) NoWarnings() error {
	err := a.Met()
	if mysqlerr.Is(err, mysqlerr.Overflow) {
		return ErrWarned
	}
	return err
}
