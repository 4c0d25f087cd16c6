package statement

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// Server is what must be known of a server to read its statements. It never changes once loaded.
type Server struct {
	MariaDB bool
	// Version is 80402 for 8.4.2.
	Version int
	// FoldCase is true if names of tables and schemas are compared without regard to case.
	FoldCase bool

	// wideUTF8 is true if "utf8" stands for utf8mb4, as MariaDB's old_mode can have it.
	wideUTF8 bool
	byID     map[int]Collation
	byName   map[string]Collation
	defaults map[string]Collation // by character set
}

// Collation is a collation and its character set, as the server names them.
type Collation struct {
	ID            int
	Name, Charset string
	// Width is the most bytes that a character takes.
	Width int
}

// LoadServer reads a server's version, settings and collations. It needs no privilege.
func LoadServer(ctx context.Context, db *sql.DB) (*Server, error) {
	s := &Server{byID: map[int]Collation{}, byName: map[string]Collation{}, defaults: map[string]Collation{}}
	if err := s.loadSettings(ctx, db); err != nil {
		return nil, fmt.Errorf("read the server's settings: %w", err)
	}
	if err := s.loadCollations(ctx, db); err != nil {
		return nil, fmt.Errorf("read the server's collations: %w", err)
	}
	return s, nil
}

// Queries cast what they select, so that the session's result character set does not apply, and have
// a LIMIT, so that its sql_select_limit does not.
func (s *Server) loadSettings(ctx context.Context, db *sql.DB) error {
	var version string
	err := db.QueryRowContext(ctx, "SELECT CAST(VERSION() AS BINARY), CAST(@@lower_case_table_names <> 0 AS BINARY) LIMIT 1").
		Scan(&version, &s.FoldCase)
	if err != nil {
		return err
	}
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return fmt.Errorf("its version %q is not three numbers", version)
	}
	s.MariaDB, s.Version = strings.Contains(version, "MariaDB"), major*10000+minor*100+patch
	if !s.MariaDB || s.Version < 100601 {
		return nil
	}
	return db.QueryRowContext(ctx, "SELECT CAST(@@GLOBAL.old_mode NOT LIKE '%UTF8_IS_UTF8MB3%' AS BINARY) LIMIT 1").Scan(&s.wideUTF8)
}

func (s *Server) loadCollations(ctx context.Context, db *sql.DB) error {
	table, name := "COLLATIONS", "COLLATION_NAME"
	if s.MariaDB && s.Version >= 101001 { // only this table numbers the collations that character sets share
		table, name = "COLLATION_CHARACTER_SET_APPLICABILITY", "FULL_COLLATION_NAME"
	}
	// MariaDB 11.2 and later show a session's own default collations, and the log has each session's.
	rows, err := db.QueryContext(ctx, `/*M!110201 SET STATEMENT character_set_collations = '' FOR */
		SELECT CAST(o.ID AS BINARY), CAST(o.`+name+` AS BINARY), CAST(c.CHARACTER_SET_NAME AS BINARY),
			CAST(c.MAXLEN AS BINARY), CAST(c.DEFAULT_COLLATE_NAME AS BINARY)
		FROM information_schema.`+table+` o JOIN information_schema.CHARACTER_SETS c USING (CHARACTER_SET_NAME)
		LIMIT 2147483647`)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }() // rows.Err reports the same failure

	for rows.Next() {
		var c Collation
		var usual string
		if err := rows.Scan(&c.ID, &c.Name, &c.Charset, &c.Width, &usual); err != nil {
			return err
		}
		s.byID[c.ID], s.byName[modern(c.Name)] = c, c
		if c.Name == usual {
			s.defaults[modern(c.Charset)] = c
		}
	}
	return rows.Err()
}

// modern returns the name that later servers have for a character set or collation.
func modern(name string) string { return respellUTF8(name, "utf8mb3") }

func respellUTF8(name, as string) string {
	if name == "utf8" || strings.HasPrefix(name, "utf8_") {
		return as + name[len("utf8"):]
	}
	return name
}

// Collation names the collation with the given number, and its character set.
func (s *Server) Collation(id int) (name, charset string, ok bool) {
	c, ok := s.byID[id]
	return c.Name, c.Charset, ok
}

// CollationNamed finds a collation by the name that any version of the server gives it.
func (s *Server) CollationNamed(name string) (Collation, bool) {
	c, ok := s.byName[modern(name)]
	return c, ok
}

// Fold returns the form in which the server compares the name of a table or schema.
func (s *Server) Fold(name string) string {
	if s.FoldCase {
		return strings.ToLower(name)
	}
	return name
}

// Same reports whether two names stand for one table.
func (s *Server) Same(a, b Name) bool {
	return s.Fold(a.Name) == s.Fold(b.Name) && s.Fold(a.Schema) == s.Fold(b.Schema)
}
