package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/table"
)

const (
	// weighBatch stays under the most columns that a result may have.
	weighBatch = 500
	// rememberedUsers bounds a matcher's memory.
	rememberedUsers = 1 << 14
)

// UserKey is equal for the spellings that the user column's collation takes for
// one user. Under another collation all keys are different.
type UserKey = [16]byte

// bindUser finds out whether one user can have several spellings.
func (t *Table) bindUser(ctx context.Context, s *shape) error {
	if s.user.Kind() != column.KindText {
		return nil
	}
	pads, err := table.Pads(ctx, t.db, s.user)
	if err != nil {
		return fmt.Errorf("ask how %s compares users: %w", t, err)
	}
	s.pads = pads
	if s.pads || !strings.HasSuffix(s.user.Collation, "_bin") {
		s.collation = s.user.Collation
	}
	return nil
}

// UserCollation returns the collation under which a user can have several
// spellings, or "" if each user has one. It is quick.
func (t *Table) UserCollation(ctx context.Context) string { return t.recentShape(ctx).collation }

// UserKeys returns the key of each of users, and the collation that they hold for.
// Without a collation there are none. It does not read the table.
func (t *Table) UserKeys(ctx context.Context, users []string) (collation string, keys []UserKey, err error) {
	s := t.recentShape(ctx)
	keys, err = s.userKeys(ctx, t.db, users)
	return s.collation, keys, err
}

// FormerUserKeys returns the keys that UserKeys gave under a collation which the
// column no longer has, or none if this server lacks it.
func (t *Table) FormerUserKeys(ctx context.Context, collation string, users []string) ([]UserKey, error) {
	charset, _, _ := strings.Cut(collation, "_")
	s := &shape{Definition: t.shapes.Latest().Definition, user: &column.Column{Type: "varchar", Charset: charset, Collation: collation}}
	if err := t.bindUser(ctx, s); mysqlerr.Is(err, mysqlerr.NoCharset, mysqlerr.NoCollation) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return s.userKeys(ctx, t.db, users)
}

func (s *shape) userKeys(ctx context.Context, q dbserver.Querier, users []string) ([]UserKey, error) {
	if s.collation == "" {
		return nil, nil
	}
	keys := make([]UserKey, 0, len(users))
	for some := range slices.Chunk(users, weighBatch) {
		weights, err := s.weigh(ctx, q, some)
		if err != nil {
			return nil, fmt.Errorf("compare users under collation %s: %w", s.collation, withoutValues(err))
		}
		for _, weight := range weights {
			digest := sha256.Sum256(slices.Concat([]byte(s.collation), []byte{0}, weight))
			keys = append(keys, UserKey(digest[:]))
		}
	}
	return keys, nil
}

// weigh returns what the server sorts each user by. A collation that pads also
// ignores whatever weighs as much as a space at the end, such as a no-break space.
func (s *shape) weigh(ctx context.Context, q dbserver.Querier, users []string) ([][]byte, error) {
	form := "WEIGHT_STRING(%s)"
	if s.pads && s.Dialect == dbserver.MariaDB {
		// Its collations of several levels have padding inside a weight. MySQL 8 gets AS CHAR wrong for ß and ss.
		form = "SHA2(WEIGHT_STRING(%s AS CHAR(1024)), 256)"
	}
	form += " AS w" // or each expression is sent back as its column's name
	expressions := []string{fmt.Sprintf(form, table.Collated(s.user, " "))}
	for _, user := range users {
		if s.pads {
			user = strings.TrimRight(user, " ")
		}
		expressions = append(expressions, fmt.Sprintf(form, table.Collated(s.user, user)))
	}
	weights, targets := make([][]byte, len(expressions)), make([]any, len(expressions))
	for i := range weights {
		targets[i] = &weights[i]
	}
	if err := q.QueryRowContext(ctx, "SELECT "+strings.Join(expressions, ",")).Scan(targets...); err != nil {
		return nil, err
	}
	space, weights := weights[0], weights[1:]
	for i := range weights {
		for s.pads && len(space) > 0 && bytes.HasSuffix(weights[i], space) {
			weights[i] = weights[i][:len(weights[i])-len(space)]
		}
	}
	return weights, nil
}

// SameUser reports whether MySQL takes two spellings for one user. "" is no user.
func (t *Table) SameUser(ctx context.Context, a, b string) (bool, error) {
	return t.recentShape(ctx).sameUser(ctx, t.db, a, b)
}

func (s *shape) sameUser(ctx context.Context, q dbserver.Querier, a, b string) (bool, error) {
	switch {
	case a == b || a == "" || b == "":
		return a == b, nil
	case s.user.Kind() != column.KindText:
		literals := literalsOf(s.user, []string{a, b}) // 007 is 7, and hex has two cases
		return len(literals) == 2 && literals[0] == literals[1], nil
	}
	keys, err := s.userKeys(ctx, q, []string{a, b})
	return len(keys) == 2 && keys[0] == keys[1], err
}

// UserMatcher returns a test for the spellings of user. For a text column it asks
// the server once for each spelling that is new to it. It is for one goroutine.
func (t *Table) UserMatcher(ctx context.Context, user string) func(spelling string) (bool, error) {
	known := map[string]bool{}
	return func(spelling string) (bool, error) {
		if same, ok := known[spelling]; ok {
			return same, nil
		}
		if len(known) >= rememberedUsers {
			clear(known)
		}
		same, err := t.SameUser(ctx, user, spelling)
		if err == nil {
			known[strings.Clone(spelling)] = same
		}
		return same, err
	}
}

// ChangedUser reports whether the locked row has gone from user to another, or to
// none. If the column can no longer hold user, it was retyped, which gives every
// row a new spelling and makes no record. That is no change: nothing would follow it.
func (l *Locked) ChangedUser(ctx context.Context, id, user string) (bool, error) {
	return l.shape.changedUser(ctx, l.tx, l.Rows[id].User, user)
}

func (s *shape) changedUser(ctx context.Context, q dbserver.Querier, present, user string) (bool, error) {
	if present == user {
		return false, nil
	}
	if present != "" && s.user.Kind() != column.KindText && len(literalsOf(s.user, []string{user})) == 0 {
		return false, nil
	}
	same, err := s.sameUser(ctx, q, present, user)
	return !same, err
}

// groupUsers lets userOf tell which of the rows have one user.
func (l *Locked) groupUsers(ctx context.Context, rows []Row) error {
	users := make([]string, len(rows))
	for i, row := range rows {
		users[i] = row.User
	}
	keys, err := l.shape.userKeys(ctx, l.tx, users)
	l.userKeys = make(map[string]string, len(keys))
	for i, key := range keys {
		l.userKeys[users[i]] = string(key[:])
	}
	return err
}

// userOf is the same for the grouped rows of one user, and "" for a row without one.
func (l *Locked) userOf(row Row) string {
	if key, grouped := l.userKeys[row.User]; grouped && row.User != "" {
		return key
	}
	return row.User
}
