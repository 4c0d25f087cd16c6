package ledger_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
)

// caseless is a table whose collation ignores case.
type caseless struct{ collation string }

func (c *caseless) UserCollation(context.Context) string { return c.collation }

func (c *caseless) UserKeys(ctx context.Context, spellings []string) (string, [][16]byte, error) {
	keys, err := c.FormerUserKeys(ctx, c.collation, spellings)
	return c.collation, keys, err
}

func (*caseless) FormerUserKeys(_ context.Context, collation string, spellings []string) ([][16]byte, error) {
	keys := make([][16]byte, len(spellings))
	for i, spelling := range spellings {
		digest := sha256.Sum256([]byte(collation + strings.ToLower(spelling)))
		keys[i] = [16]byte(digest[:])
	}
	return keys, nil
}

func TestALaneIsNamedByTheFirstSpelling(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		users := &caseless{"one"}
		lanes := func(l *ledger.Ledger, spellings ...string) []string {
			found, err := l.Lanes(t.Context(), spellings)
			must(t, err)
			return found
		}
		first := in.process(users)
		lane, err := first.FindLane(t.Context(), "KIM")
		must(t, err)
		equal(t, "the lane that a look finds, and what it stores", lane+in.stored("lanes", "lane"), "KIM")
		equal(t, "the lanes", lanes(first, "Kim", "", "lee", "KIM", "Kim"), []string{"Kim", "", "lee", "Kim", "Kim"})
		equal(t, "from memory", lanes(first, "KIM", "Kim"), []string{"Kim", "Kim"})
		equal(t, "in another process", lanes(in.process(users), "LEE", "kim", "park"), []string{"lee", "Kim", "park"})
		in.intake(machine.Arrival{Transfer: "1", User: "KIM", Lane: "Kim"})
		equal(t, "a list by another spelling", idsOf(got(first.List(in.ctx(), ledger.Filter{User: "kim"}, ledger.Page{Limit: 9}))), "1")
		users.collation = "another"
		lane, err = first.FindLane(t.Context(), "PARK")
		must(t, err)
		equal(t, "the lane that a look finds under another collation", lane, "park")
		equal(t, "under another collation", lanes(first, "KIM", "Choi", "kim"), []string{"Kim", "Choi", "Kim"})
		users.collation = "a third"
		equal(t, "under a third", lanes(in.process(users), "LEE", "choi"), []string{"lee", "Choi"})
	})
}

func TestProcessesAgreeOnTheLanesOfNewUsers(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		var processes errgroup.Group
		var lanes [3][]string
		for i, prefix := range []string{"user", "USER", "User"} {
			l, users := in.process(&caseless{"one"}), make([]string, 2100)
			for n := range users {
				users[n] = fmt.Sprint(prefix, n)
			}
			processes.Go(func() (err error) {
				lanes[i], err = l.Lanes(t.Context(), users)
				return err
			})
		}
		must(t, processes.Wait())
		equal(t, "the second's lanes", lanes[1], lanes[0])
		equal(t, "the third's lanes", lanes[2], lanes[0])
	})
}

func TestTheCacheOfLanesIsBounded(t *testing.T) {
	l := start(t).process(&caseless{"one"})
	var users []string
	for n := range 9000 { // the second spelling of each is held with its lane's long name
		users = append(users, fmt.Sprintf("a%01000d", n), fmt.Sprintf("A%01000d", n))
	}
	_, err := l.Lanes(t.Context(), users)
	must(t, err)
	_, first := l.KnownLane(t.Context(), users[0])
	_, last := l.KnownLane(t.Context(), users[len(users)-1])
	equal(t, "the first and the last are remembered", []bool{first, last}, []bool{false, true})
}
