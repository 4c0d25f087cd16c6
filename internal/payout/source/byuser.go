package source

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

const (
	// MostOfUser is how many of one user's rows a search reads through an index.
	MostOfUser = 1000
	// mostInStatus is how many rows of one status it reads to pick out the user's.
	mostInStatus = 5000
	// searchSeconds ends a query that an index over only the start of each user makes long.
	searchSeconds = 2
)

// ErrManyRows means that a user has more than MostOfUser rows.
var ErrManyRows = fmt.Errorf("only %d of the user's rows were looked at, and there are more", MostOfUser)

// ErrNoUserIndex means that only a scan of the table would find all of a user's rows.
var ErrNoUserIndex = errors.New("no index begins with the user column")

// userIndexes are the ways to one user's rows. Each is SQL after FROM, or "" if no index serves.
type userIndexes struct {
	// all reaches every row, and order has the latest first, as far as the index tells.
	all, order string
	// inStatus reaches those of one status.
	inStatus string
}

func (t *Table) bindUserIndexes(s *shape, indexes []index) {
	best := -1
	for _, x := range indexes {
		if x.columns[0] != s.user {
			continue
		}
		entry := x.columns
		if indexes[0].name == "PRIMARY" && s.Dialect.ExtendsIndexes(s.partitioned) {
			entry = joined(entry, indexes[0].columns)
		}
		// Only the next column is sure to be in order, whatever the directions of those after it.
		merit, order := 0, ""
		switch {
		case x.cut || len(entry) < 2 || entry[1] == nil:
		case entry[1] == s.status:
			s.byUser.inStatus = t.through(x.name)
		case entry[1] == s.due || isTime(entry[1]) || slices.Contains(s.id.columns, entry[1]):
			merit = 1
			fallthrough
		default:
			merit++
			order = " ORDER BY " + column.QuoteName(entry[1].Name) + " DESC"
		}
		if merit > best {
			best = merit
			s.byUser.all, s.byUser.order = t.through(x.name), order
		}
	}
}

// UserRows are what a search found of one user, without Fields.
type UserRows struct {
	Rows []Row
	// Partial is nil if they are all, and otherwise says why there may be more.
	Partial error
}

// RowsOfUser takes a user in any spelling. It locks nothing, and reads a bounded number of rows.
// If it cannot have all of them, it looks further for those that are still to be paid.
func (t *Table) RowsOfUser(ctx context.Context, user string) (found UserRows, err error) {
	tx, s, err := t.shapes.Begin(ctx, dbserver.AnyServer, sql.LevelRepeatableRead)
	if err != nil {
		return found, err
	}
	defer func() { _ = tx.Rollback() }()
	if s.pads {
		user = strings.TrimRight(user, " ")
	}
	literal, noConstant := s.user.Literal(user)
	if noConstant != nil {
		if isText(s.user) { // a character may have two codes, so a row may have that user all the same
			found.Partial = fmt.Errorf("the user cannot be written in SQL: %w", noConstant)
		}
		return found, nil
	}
	search := userSearch{session: tx, shape: s, theirs: column.QuoteName(s.user.Name) + " = " + literal}
	if found.Partial, err = search.all(ctx); err == nil && found.Partial != nil {
		err = search.unfinished(ctx)
	}
	if errors.Is(found.Partial, ErrNoUserIndex) {
		found.Partial = fmt.Errorf("%w; this adds one: ALTER TABLE %s ADD INDEX (%s)", ErrNoUserIndex, t.name, column.QuoteName(s.user.Name))
	}
	if err == nil {
		found.Rows, err = t.inOrder(ctx, tx, s.brief, search.ids)
	}
	if err != nil {
		return UserRows{}, fmt.Errorf("search %s by user: %w", t, withoutValues(err))
	}
	return found, nil
}

// userSearch gathers the ids of one user's rows.
type userSearch struct {
	session dbserver.Querier
	shape   *shape
	// theirs is the SQL condition that a row is the user's.
	theirs string
	ids    []string
}

func (u *userSearch) all(ctx context.Context) (partial, err error) {
	by := u.shape.byUser
	if by.all == "" {
		return ErrNoUserIndex, nil
	}
	err = u.gather(ctx, by.all+" WHERE "+u.theirs+by.order, MostOfUser+1)
	if len(u.ids) > MostOfUser {
		u.ids = u.ids[:MostOfUser]
		return ErrManyRows, err
	}
	return nil, err
}

// unfinished gives each status its own limit, so that many booked rows do not hide those that have moved.
func (u *userSearch) unfinished(ctx context.Context) (err error) {
	s := u.shape
	for _, status := range []Status{StatusTrigger, StatusClaimed, StatusBooked} {
		switch {
		case err != nil || s.statuses[status] == nil:
		case s.byUser.inStatus != "":
			err = u.gather(ctx, s.byUser.inStatus+" WHERE "+u.theirs+" AND "+s.has(status), MostOfUser)
		case s.statusIndexed:
			err = u.gather(ctx, s.byStatus+" WHERE "+s.has(status), mostInStatus)
		}
	}
	return err
}

// gather reads up to most rows, and keeps up to one more than MostOfUser of those that are the user's.
func (u *userSearch) gather(ctx context.Context, from string, most int) error {
	s, room := u.shape, MostOfUser+1
	query := s.Dialect.TimeLimited(searchSeconds, fmt.Sprintf("%s, (%s) IS TRUE FROM %s LIMIT %d", s.id.selection(""), u.theirs, from, most))
	return dbserver.Each(ctx, u.session, func(rows *sql.Rows) error {
		var raw []byte
		var theirs bool
		if err := rows.Scan(&raw, &theirs); err != nil || !theirs || room == 0 {
			return err
		}
		room--
		id, err := s.id.read(raw)
		u.ids = append(u.ids, id)
		return err
	}, query)
}

// inOrder returns one row for each of the ids that has any.
func (t *Table) inOrder(ctx context.Context, session dbserver.Querier, s *shape, ids []string) (ordered []Row, err error) {
	byID := make(map[string]Row, len(ids))
	for row, err := range t.rows(ctx, session, s, s.withIDs(ids)) {
		if err != nil {
			return nil, err
		}
		if other, shared := byID[row.ID]; shared {
			row = oneOfShared(other, row)
		}
		byID[row.ID] = row
	}
	for _, id := range ids {
		if row, found := byID[id]; found {
			ordered = append(ordered, row)
			delete(byID, id)
		}
	}
	return ordered, nil
}

// PeekAll is Peek for several ids, as the rows spell them.
func (t *Table) PeekAll(ctx context.Context, ids []string) ([]Row, error) {
	tx, s, err := t.shapes.Begin(ctx, dbserver.AnyServer, sql.LevelDefault)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	rows, err := t.inOrder(ctx, tx, s, ids)
	if err != nil {
		return nil, fmt.Errorf("read rows of %s: %w", t, err)
	}
	return rows, nil
}
