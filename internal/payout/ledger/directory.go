package ledger

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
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

// Lanes returns the lane of each of users: the first of that user's spellings that
// binlane saw. It is the Kafka key, and an entry's User. It outlasts a change of
// collation, and a user with one spelling has that.
func (l *Ledger) Lanes(ctx context.Context, users []string) ([]string, error) {
	return l.lanes(ctx, users, true)
}

// FindLane returns the lane that user has or would get. It writes nothing.
func (l *Ledger) FindLane(ctx context.Context, user string) (string, error) {
	lanes, err := l.lanes(ctx, []string{user}, false)
	if err != nil {
		return "", err
	}
	return lanes[0], nil
}

// FindLanes is FindLane for many users.
func (l *Ledger) FindLanes(ctx context.Context, users []string) ([]string, error) {
	return l.lanes(ctx, users, false)
}

// KnownLane returns user's lane, if that takes no query.
func (l *Ledger) KnownLane(ctx context.Context, user string) (lane string, known bool) {
	if l.users == nil || user == "" {
		return user, true
	}
	collation := l.users.UserCollation(ctx)
	if collation == "" {
		return user, true
	}
	return l.cache.get(collation, user)
}

func (l *Ledger) lanes(ctx context.Context, users []string, enter bool) ([]string, error) {
	lanes := make([]string, len(users))
	var unknown []string
	found := map[string]string{}
	for i, user := range users {
		var known bool
		lanes[i], known = l.KnownLane(ctx, user)
		if _, listed := found[user]; !known && !listed {
			unknown, found[user] = append(unknown, user), user
		}
	}
	for some := range slices.Chunk(unknown, directoryBatch) {
		if err := l.lookUp(ctx, some, enter, found); err != nil {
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
func (l *Ledger) lookUp(ctx context.Context, users []string, enter bool, found map[string]string) error {
	collation, keys, err := l.users.UserKeys(ctx, users)
	if err != nil || collation == "" {
		return err
	}
	lanes, err := l.readLanes(ctx, keys)
	var newcomers []string
	for i, user := range users {
		if _, stored := lanes[keys[i]]; !stored {
			newcomers = append(newcomers, user)
		}
	}
	if err == nil && len(newcomers) > 0 {
		err = l.inherit(ctx, collation, newcomers, enter, found)
	}
	if err == nil && enter {
		offers := make([]string, len(users))
		for i, user := range users {
			offers[i] = found[user]
		}
		err = l.enterLanes(ctx, offers, keys, lanes)
	}
	if err != nil {
		return err
	}
	for i, user := range users {
		if lane, stored := lanes[keys[i]]; stored {
			found[user] = lane
			l.cache.put(collation, user, lane)
		}
	}
	return nil
}

func (l *Ledger) readLanes(ctx context.Context, keys []userKey) (map[userKey]string, error) {
	values := []any{l.pipeline}
	for i := range keys {
		values = append(values, keys[i][:])
	}
	rows, err := l.db.QueryContext(ctx, "SELECT user_key, lane FROM lanes FORCE INDEX (PRIMARY) WHERE pipeline = ? AND user_key IN ("+placeholders(len(keys))+")", values...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	lanes := make(map[userKey]string, len(keys))
	for rows.Next() {
		var key, lane []byte
		if err := rows.Scan(&key, &lane); err != nil {
			return nil, err
		}
		lanes[userKey(key)] = string(lane)
	}
	return lanes, rows.Err()
}

// enterLanes adds to lanes the users that it lacks. Where another process has just entered one, its spelling stands.
func (l *Ledger) enterLanes(ctx context.Context, users []string, keys []userKey, lanes map[userKey]string) error {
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
	insert := inserter{to: l.db, head: "INSERT IGNORE INTO lanes (pipeline, user_key, lane)"}
	for i, key := range fresh {
		if err := insert.add(ctx, len(key)+len(firsts[key]), l.pipeline, fresh[i][:], []byte(firsts[key])); err != nil {
			return err
		}
	}
	err := insert.finish(ctx)
	if err == nil && insert.affected != int64(len(fresh)) {
		firsts, err = l.readLanes(ctx, fresh)
	}
	maps.Copy(lanes, firsts)
	return err
}
