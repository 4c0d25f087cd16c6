// Package spelling gives each user one lane, however the application's table spells that user.
//
// Invariants:
//   - The spellings of one user have one lane, named by the first that was seen. Processes agree on it.
//   - A stored lane never changes, and a change of collation keeps it.
//   - Memory does not grow with the number of users.
package spelling

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

// directoryBatch bounds one statement.
const directoryBatch = 2000

// Users says which spellings the application's table takes for one user.
type Users interface {
	// UserCollation is quick, and returns "" if each user has one spelling.
	UserCollation(ctx context.Context) string
	// UserKeys returns a key for each spelling, equal for those of one user, unless collation is "".
	UserKeys(ctx context.Context, spellings []string) (collation string, keys []userKey, err error)
	// FormerUserKeys returns the keys that UserKeys gave under an earlier collation, or none.
	FormerUserKeys(ctx context.Context, collation string, spellings []string) ([]userKey, error)
}

type userKey = [16]byte

// Directory has the lanes of one pipeline's users. It is safe for concurrent use.
type Directory struct {
	db       *sql.DB
	pipeline int
	users    Users
	cache    laneCache
}

// NewDirectory takes a state pool and the pipeline's id there. users may be nil if each user has one spelling.
func NewDirectory(db *sql.DB, pipeline int, users Users) *Directory {
	return &Directory{db: db, pipeline: pipeline, users: users}
}

// Lanes returns the lane of each of users: the first of that user's spellings that
// binlane saw. It is the Kafka key, and an entry's User. It outlasts a change of
// collation, and a user with one spelling has that.
func (d *Directory) Lanes(ctx context.Context, users []string) ([]string, error) {
	return d.lanes(ctx, users, true)
}

// FindLane returns the lane that user has or would get. It writes nothing.
func (d *Directory) FindLane(ctx context.Context, user string) (string, error) {
	lanes, err := d.lanes(ctx, []string{user}, false)
	if err != nil {
		return "", err
	}
	return lanes[0], nil
}

// FindLanes is FindLane for many users.
func (d *Directory) FindLanes(ctx context.Context, users []string) ([]string, error) {
	return d.lanes(ctx, users, false)
}

// KnownLane returns user's lane, if that takes no query.
func (d *Directory) KnownLane(ctx context.Context, user string) (lane string, known bool) {
	if d.users == nil || user == "" {
		return user, true
	}
	collation := d.users.UserCollation(ctx)
	if collation == "" {
		return user, true
	}
	return d.cache.get(collation, user)
}

func (d *Directory) lanes(ctx context.Context, users []string, enter bool) ([]string, error) {
	lanes := make([]string, len(users))
	var unknown []string
	found := map[string]string{}
	for i, user := range users {
		var known bool
		lanes[i], known = d.KnownLane(ctx, user)
		if _, listed := found[user]; !known && !listed {
			unknown, found[user] = append(unknown, user), user
		}
	}
	for some := range slices.Chunk(unknown, directoryBatch) {
		if err := d.lookUp(ctx, some, enter, found); err != nil {
			return nil, fmt.Errorf("find users' lanes: %w", err)
		}
	}
	for i, user := range users {
		if lanes[i] == "" {
			lanes[i] = found[user]
		}
	}
	return lanes, nil
}

// lookUp puts the lane of each of users in found, if the directory has one.
func (d *Directory) lookUp(ctx context.Context, users []string, enter bool, found map[string]string) error {
	collation, keys, err := d.users.UserKeys(ctx, users)
	if err != nil || collation == "" {
		return err
	}
	lanes, err := d.readLanes(ctx, keys)
	var newcomers []string
	for i, user := range users {
		if _, stored := lanes[keys[i]]; !stored {
			newcomers = append(newcomers, user)
		}
	}
	if err == nil && len(newcomers) > 0 {
		err = d.inherit(ctx, collation, newcomers, enter, found)
	}
	if err == nil && enter {
		offers := make([]string, len(users))
		for i, user := range users {
			offers[i] = found[user]
		}
		err = d.enterLanes(ctx, offers, keys, lanes)
	}
	if err != nil {
		return err
	}
	for i, user := range users {
		if lane, stored := lanes[keys[i]]; stored {
			found[user] = lane
			d.cache.put(collation, user, lane)
		}
	}
	return nil
}

func (d *Directory) readLanes(ctx context.Context, keys []userKey) (map[userKey]string, error) {
	lanes := make(map[userKey]string, len(keys))
	scan := func(rows *sql.Rows) error {
		var key, lane []byte
		if err := rows.Scan(&key, &lane); err != nil {
			return err
		}
		lanes[userKey(key)] = string(lane)
		return nil
	}
	list := dbserver.List(keys, func(key userKey) string { return dbserver.Literal(string(key[:])) })
	err := dbserver.Each(ctx, d.db, scan, "SELECT user_key, lane FROM lanes FORCE INDEX (PRIMARY) WHERE pipeline = ? AND user_key IN "+list, d.pipeline)
	return lanes, err
}

// enterLanes adds to lanes the users that it lacks. Where another process has just entered one, its spelling stands.
func (d *Directory) enterLanes(ctx context.Context, users []string, keys []userKey, lanes map[userKey]string) error {
	firsts := map[userKey]string{}
	for i, key := range slices.Backward(keys) {
		if _, stored := lanes[key]; !stored {
			firsts[key] = users[i]
		}
	}
	if len(firsts) == 0 {
		return nil
	}
	// In one order, so that two processes do not deadlock.
	fresh := slices.SortedFunc(maps.Keys(firsts), func(a, b userKey) int { return bytes.Compare(a[:], b[:]) })
	insert := dbserver.Inserter{To: d.db, Head: "INSERT IGNORE INTO lanes (pipeline, user_key, lane)"}
	for i, key := range fresh {
		if err := insert.Add(ctx, len(key)+len(firsts[key]), d.pipeline, fresh[i][:], []byte(firsts[key])); err != nil {
			return err
		}
	}
	err := insert.Finish(ctx)
	if err == nil && insert.Affected != int64(len(fresh)) {
		firsts, err = d.readLanes(ctx, fresh)
	}
	maps.Copy(lanes, firsts)
	return err
}
