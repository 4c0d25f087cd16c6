package cdc

import (
	"context"
	"database/sql"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/position"
)

// Lacks reports whether the server's history does not lead through a place, as after a restore or a reset.
// A place that was only purged is not lacking. One of another server is, unless its GTIDs show otherwise.
func Lacks(ctx context.Context, db *sql.DB, server *mysql.Config, at position.Position) (bool, error) {
	end, err := End(ctx, db, server)
	if err != nil || end.Server != at.Server {
		return !end.Reached(at), err
	}
	files, err := listFiles(ctx, db)
	if err != nil {
		return false, err
	}
	file := slices.IndexFunc(files, func(f logFile) bool { return f.name == at.File })
	if file < 0 {
		return !end.Reached(at), nil
	}
	created, err := (&source{config: server, identity: end.Server}).created(ctx, at.File)
	return files[file].size < at.Offset || at.FileCreated != 0 && at.FileCreated != created, err
}
