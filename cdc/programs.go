package cdc

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/position"
)

// maxRemovals bounds the statements that are kept from a look ahead.
const maxRemovals = 10_000

// programs are the server's triggers, views and routines: the ways by which a
// statement can change a table that it does not name.
type programs struct {
	// visible is false if the account cannot see them all.
	visible bool
	list    []program
	// stale is set once a definition has been passed, which may have come after list was read.
	stale bool
	// asOf is the end of the log when they were read. removals lie before it.
	asOf     position.Position
	removals []removal
}

type program struct {
	// trigger means that name is the table whose changes run it.
	trigger bool
	name    string
	body    string
}

// removal is a statement that may have taken a program away, or changed one.
type removal struct {
	at position.Position
	// words is nil if the statement does not name what it affects.
	words []string
}

// after returns what is still of use once a definition at a place has been passed.
func (p *programs) after(at position.Position) *programs {
	if p == nil || at.Reached(p.asOf) {
		return nil
	}
	p.stale = true
	return p
}

// extend adds all that the programs lead to. It fails if any of that may have been otherwise at a place.
func (p *programs) extend(r reach, at position.Position) (certain bool) {
	for rest, grown := slices.Clone(p.list), true; grown; {
		before := len(rest)
		rest = slices.DeleteFunc(rest, func(program program) bool {
			if _, written := r.written[program.name]; !written && (program.trigger || !r.named[program.name]) {
				return false
			}
			for word := range statement.Words(program.body) {
				r.write(word.Text)
			}
			return true
		})
		grown = len(rest) < before
	}
	at.FileCreated = 0
	return !slices.ContainsFunc(p.removals, func(later removal) bool {
		return later.at.Reached(at) && (later.words == nil || slices.ContainsFunc(later.words, func(word string) bool { return r.named[word] }))
	})
}

// loadPrograms does not look again through the part of the log that known, which may be nil, has seen.
func (f *follower) loadPrograms(known *programs) (*programs, error) {
	p, from := &programs{}, f.place()
	if known != nil && known.visible {
		p.removals, from = known.removals, known.asOf
	}
	err := p.read(f.ctx, f.source.db)
	if err != nil {
		return nil, f.source.failed(err)
	}
	if p.asOf, err = f.source.current(f.ctx); err != nil || !p.visible {
		return p, err
	}
	var ahead scan
	ahead.onStatement = func(s *statement.Statement) error {
		words, removes := removed(s)
		if removes && len(p.removals) == maxRemovals {
			p.removals, words = nil, nil
		}
		if removes {
			p.removals = append(p.removals, removal{at: ahead.at, words: words})
		}
		return nil
	}
	return p, f.lookBetween(&ahead, from, p.asOf)
}

// removalWords stand in most such statements, and tell nothing of what they are about.
var removalWords = []string{"drop", "rename", "alter", "create", "or", "replace", "table", "tables", "database", "schema", "if", "exists", "to", "as"}

// removed returns the names in a statement that drops, renames or replaces something.
func removed(s *statement.Statement) (names []string, removes bool) {
	if s.Kind != statement.Definition && s.Kind != statement.Program {
		return nil, false
	}
	var words []string
	for word := range s.Words() {
		words = append(words, strings.ToLower(word.Text))
	}
	switch {
	case len(words) < 2, words[0] == "truncate", words[0] == "create" && words[1] != "or",
		words[0] == "alter" && s.Kind == statement.Definition && !slices.Contains(words, "rename"), words[1] == "index":
		return nil, false
	case s.Kind == statement.Program && slices.Contains(words, "trigger"):
		return nil, true
	}
	return slices.DeleteFunc(words, func(word string) bool { return slices.Contains(removalWords, word) }), true
}

func (p *programs) read(ctx context.Context, db *sql.DB) error {
	// Privileges that come through a role are not listed, which only errs towards a gap.
	err := db.QueryRowContext(ctx, `SELECT COUNT(DISTINCT PRIVILEGE_TYPE) = 3 FROM information_schema.USER_PRIVILEGES
		WHERE PRIVILEGE_TYPE IN ('SELECT', 'SHOW VIEW', 'TRIGGER') AND CAST(REPLACE(GRANTEE, CHAR(39), '') AS BINARY) = CAST(CURRENT_USER() AS BINARY)
		/*!80016 AND NOT @@GLOBAL.partial_revokes */ LIMIT 1`).Scan(&p.visible)
	if err != nil || !p.visible {
		return err
	}
	rows, err := db.QueryContext(ctx, `
		SELECT TRUE, CAST(EVENT_OBJECT_TABLE AS BINARY), CAST(ACTION_STATEMENT AS BINARY) FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA <> 'sys'
		UNION ALL SELECT FALSE, CAST(TABLE_NAME AS BINARY), CAST(VIEW_DEFINITION AS BINARY) FROM information_schema.VIEWS WHERE TABLE_SCHEMA NOT IN ('sys', 'mysql')
		UNION ALL SELECT FALSE, CAST(ROUTINE_NAME AS BINARY), CAST(ROUTINE_DEFINITION AS BINARY) FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA <> 'sys'
		LIMIT 2147483647`)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var program program
		var body sql.NullString
		if err := rows.Scan(&program.trigger, &program.name, &body); err != nil {
			return err
		}
		program.name, program.body = strings.ToLower(program.name), body.String
		p.list, p.visible = append(p.list, program), p.visible && body.String != ""
	}
	return rows.Err()
}
