package target

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/table"
)

// VersionsTable is in the schema of each copy. It is apart from the copy, which thus has only the source's
// columns, and it outlasts a delete, so that a late repeat cannot bring a row back.
const VersionsTable = "binlane_versions"

const versionsDefinition = " (owner BINARY(8) NOT NULL, row_id VARBINARY(200) NOT NULL, version VARBINARY(64) NOT NULL, row_key MEDIUMBLOB NULL, " +
	"PRIMARY KEY (owner, row_id)) ENGINE=InnoDB"

// versions has the version of each row that one target wrote, and its key in JSON unless it is deleted.
type versions struct {
	// name and owner are SQL.
	name, owner string
}

func newVersions(of cdc.Table, owner string) versions {
	return versions{column.QuoteName(of.Schema) + "." + VersionsTable, fmt.Sprintf("X'%.8x'", sha256.Sum256([]byte(owner+"\x00"+of.Name)))}
}

// ensureTable needs no right to create a table that is there.
func ensureTable(ctx context.Context, db *sql.DB, name, definition string) error {
	_, err := db.ExecContext(ctx, "SELECT 1 FROM "+name+" WHERE FALSE") //nolint:gosec // the name is quoted
	if mysqlerr.Is(err, mysqlerr.UnknownTable) {
		_, err = db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS "+name+definition)
	}
	return err
}

// advance locks the rows' versions, moves them on, and returns the changes that are not older.
func (v versions) advance(ctx context.Context, tx *copyTx, changes []*change) ([]*change, error) {
	changes = latest(changes)
	if len(changes) == 0 {
		return nil, nil
	}
	// LAST_INSERT_ID tells, with the answer, whether a row was newer. Only then are the versions read.
	statement := append(make([]byte, 0, 160*len(changes)), "INSERT INTO "+v.name+" (owner, row_id, version, row_key) VALUES "...)
	for _, c := range changes {
		statement = append(append(append(statement, '('), v.owner...), ",X'"...)
		statement = append(hex.AppendEncode(statement, []byte(c.id)), "',"...)
		statement = append(appendText(statement, c.version), ',')
		if c.values == nil {
			statement = append(statement, "NULL),"...)
			continue
		}
		key, _ := json.Marshal(c.key) // strings cannot fail
		statement = append(appendText(statement, string(key)), "),"...)
	}
	result, err := tx.ExecContext(ctx, string(statement[:len(statement)-1])+" ON DUPLICATE KEY UPDATE "+
		"row_key = IF(VALUES(version) >= version OR NOT LAST_INSERT_ID(1), VALUES(row_key), row_key), version = GREATEST(version, VALUES(version))")
	if err != nil {
		return nil, table.WithoutValues(err)
	}
	if newer, err := result.LastInsertId(); newer == 0 || err != nil {
		return changes, err
	}
	ids := make([]string, len(changes))
	for i, c := range changes {
		ids[i] = fmt.Sprintf("X'%x'", c.id)
	}
	stored, err := v.read(ctx, tx, "row_id IN ("+strings.Join(ids, ",")+")")
	now := map[string]string{}
	for _, row := range stored {
		now[row.id] = row.version
	}
	return slices.DeleteFunc(changes, func(c *change) bool { return now[c.id] > c.version }), err
}

type storedVersion struct {
	id, version string
	key         []byte
}

func (v versions) read(ctx context.Context, from dbserver.Querier, rest string) (all []storedVersion, err error) {
	rows, err := from.QueryContext(ctx, "SELECT row_id, version, row_key FROM "+v.name+" WHERE owner = "+v.owner+" AND "+rest)
	if err != nil {
		return nil, table.WithoutValues(err)
	}
	defer rows.Close()
	for rows.Next() {
		var row storedVersion
		if err := rows.Scan(&row.id, &row.version, &row.key); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}
