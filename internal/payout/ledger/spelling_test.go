package ledger_test

import (
	"context"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/spelling"
)

// caseless is a table whose collation ignores case.
type caseless struct{ spelling.Users }

func (caseless) UserCollation(context.Context) string { return "caseless" }

func (caseless) UserKeys(_ context.Context, spellings []string) (string, [][16]byte, error) {
	keys := make([][16]byte, len(spellings))
	for i, user := range spellings {
		copy(keys[i][:], strings.ToLower(user))
	}
	return "caseless", keys, nil
}

func TestAListFindsAUserByAnotherSpelling(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		l := in.process(caseless{})
		lanes := got(l.Directory.Lanes(in.ctx(), []string{"Kim"}))
		in.intake(machine.Arrival{Transfer: "1", User: "KIM", Lane: lanes[0]})
		equal(t, "the list", idsOf(got(l.List(in.ctx(), ledger.Filter{User: "kim"}, ledger.Page{Limit: 9}))), "1")
	})
}
