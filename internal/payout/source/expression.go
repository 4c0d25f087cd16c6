package source

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// Computed is a value that SQL gives for each row, with the table as t.
type Computed struct {
	Name string
	text string
	// tables are the names after FROM or JOIN that have a schema.
	tables [][2]string
}

// effects are the pairs of tokens that lock, wait, write or read outside the tables.
var effects = []string{
	"FOR UPDATE", "FOR SHARE", "LOCK IN", "INTO OUTFILE", "INTO DUMPFILE", "VALUE FOR", "NEXTVAL (", "SETVAL (", "LAST_INSERT_ID (", "FOUND_ROWS (",
	"GET_LOCK (", "RELEASE_LOCK (", "RELEASE_ALL_LOCKS (", "SLEEP (", "BENCHMARK (", "LOAD_FILE (",
}

// ParseComputed refuses what is not one expression that only reads. Its syntax is left to the server.
func ParseComputed(name, text string) (Computed, error) {
	c := Computed{Name: name, text: strings.TrimSpace(text)}
	tokens, err := tokenize(text, "one expression, such as t.amount * 100")
	if err != nil {
		return Computed{}, err
	}
	for i := 1; i < len(tokens); i++ {
		before := tokens[i-1].keyword()
		if pair := strings.ToUpper(tokens[i-1].word) + " " + tokens[i].keyword() + tokens[i].sign; slices.Contains(effects, pair) {
			return Computed{}, fmt.Errorf("%s would do more than read a value while the transfer's row is locked; leave it out", strings.TrimSuffix(pair, " ("))
		}
		if (before == "FROM" || before == "JOIN") && i+2 < len(tokens) && tokens[i+1].sign == "." {
			c.tables = append(c.tables, [2]string{tokens[i].word, tokens[i+2].word})
		}
	}
	return c, nil
}

// String returns the expression as it was written.
func (c Computed) String() string { return c.text }

func (c Computed) sql() string { return "(" + c.text + ")" }

// Condition is that the server can compute the value for each row of a table alone, and without writing. It reads no row.
func (c Computed) Condition(ctx context.Context, v *dbserver.Survey) (dbserver.Condition, error) {
	key := "source.computed." + c.Name
	aggregates, err := c.try(ctx, v)
	if err == nil && !aggregates {
		return dbserver.Condition{Met: true, Found: "the server can compute " + c.Name}, nil
	}
	unmet := dbserver.Condition{Needed: "one value for each row", Remedy: dbserver.Remedy{Steps: "correct the SQL, in which the transfer's table is t"}}
	if aggregates || mysqlerr.Is(err, mysqlerr.MisplacedAggregate, mysqlerr.MisplacedWindow, mysqlerr.MariaDBMisplacedWindow) {
		unmet.Found = key + " aggregates the rows that happen to be checked together"
		unmet.Steps = "aggregate inside a subquery, over that subquery's own table"
		return unmet, nil
	}
	refusal, refused := errors.AsType[*mysql.MySQLError](err)
	if !refused || mysqlerr.Is(err, mysqlerr.LockWait, mysqlerr.ShuttingDown) {
		return unmet, fmt.Errorf("%s: %w", key, err)
	}
	unmet.Found = fmt.Sprintf("the server refuses %s: %s", key, refusal.Message)
	switch refusal.Number {
	case mysqlerr.NoSchemaChosen:
		unmet.Steps = "name each table and stored function with its schema, as in " + v.Schema + ".payees"
	case mysqlerr.ReadOnlyTransaction:
		unmet.Found = key + " uses a function or a view that writes, or locks rows for update"
		unmet.Steps = "use one that only reads"
	case mysqlerr.RoutineDenied:
		unmet.Needed = "EXECUTE"
		unmet.Steps = "grant " + v.Server.Account + " EXECUTE on that function, or correct its name"
	case mysqlerr.SchemaDenied, mysqlerr.TableDenied, mysqlerr.ColumnDenied:
		unmet.Needed = "SELECT"
		unmet.Remedy = c.grant(v.Server, refusal.Message)
	}
	return unmet, nil
}

// fewRows are quick to read whole.
const fewRows = 1000

// Indexed is the condition that no subquery reads a large table whole for each transfer. The plan may be hidden, as that of a view is.
func (c Computed) Indexed(ctx context.Context, v *dbserver.Survey) dbserver.Condition {
	alias, rows, _ := v.Server.RepeatedScan(ctx, "SELECT "+c.sql()+" FROM "+v.Name+" AS t")
	return dbserver.Condition{
		Met:    rows <= fewRows,
		Found:  fmt.Sprintf("source.computed.%s reads about %d rows of %s for each transfer, whose row is locked meanwhile", c.Name, rows, alias),
		Needed: "an index",
		Remedy: dbserver.Remedy{Steps: "index the columns by which the subquery finds its row, and compare them with values of their own type and collation"},
	}
}

// try relies on the server, which takes no aggregate in a condition, and gives a row for one over no rows.
func (c Computed) try(ctx context.Context, v *dbserver.Survey) (aggregates bool, err error) {
	tx, err := v.Server.DB.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return false, err
	}
	defer func() { _ = tx.Rollback() }()
	err = tx.QueryRowContext(ctx, "SELECT "+c.sql()+" IS NULL FROM "+v.Name+" AS t WHERE FALSE").Scan(new(bool))
	if !errors.Is(err, sql.ErrNoRows) {
		return err == nil, err
	}
	_, err = tx.ExecContext(ctx, "SELECT 1 FROM "+v.Name+" AS t WHERE "+c.sql()+" IS NULL LIMIT 0")
	return false, err
}

// grant is for the table that a refusal's message names.
func (c Computed) grant(server *dbserver.Server, message string) dbserver.Remedy {
	for _, name := range c.tables {
		if strings.HasSuffix(message, "'"+name[1]+"'") || strings.HasSuffix(message, column.QuoteName(name[1])) {
			remedy := server.Grant("SELECT", column.QuoteName(name[0])+"."+column.QuoteName(name[1]))
			remedy.Steps = "or correct the name, if there is no such table"
			return remedy
		}
	}
	return dbserver.Remedy{Steps: "grant " + server.Account + " SELECT on that table, or correct its name"}
}
