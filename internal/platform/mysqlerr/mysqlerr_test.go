package mysqlerr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

func TestOnlyAHarmlessErrorKeepsItsText(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		number uint16
		state  string
		kept   bool
	}{
		"a deadlock":                         {mysqlerr.Deadlock, "40001", true},
		"one that the caller calls harmless": {mysqlerr.TooLong, "22001", true},
		"a duplicate key":                    {mysqlerr.Duplicate, "23000", false},
		"a signal with a deadlock's number":  {mysqlerr.Deadlock, "45000", false},
		"a signal with a harmless number":    {mysqlerr.TooLong, "45000", false},
	} {
		answer := &mysql.MySQLError{Number: c.number, SQLState: [5]byte([]byte(c.state)), Message: "s3cret"}
		err := mysqlerr.WithoutValues(fmt.Errorf("write: %w", answer), mysqlerr.TooLong)
		if !mysqlerr.Is(err, c.number) || strings.Contains(err.Error(), "s3cret") != c.kept {
			t.Errorf("%s became %v", name, err)
		}
	}
}
