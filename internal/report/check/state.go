package check

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gaps"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/position"
)

// history is what the state says of the pipeline's past.
type history struct {
	start start
	// These are pinned, or empty. Keys go to partitions, and a repartition may have left more to be consumed.
	topic, topicID       string
	identity             string
	partitions, consumed int
}

// start is whether the pipeline has had its first start.
type start int

const (
	startUnknown start = iota
	notBegun
	begun
)

// absent reports whether err means that the first start has yet to make what was read.
func absent(err error) bool {
	return errors.Is(err, sql.ErrNoRows) || errors.Is(err, position.ErrNotFound) ||
		mysqlerr.Is(err, mysqlerr.UnknownSchema, mysqlerr.UnknownTable)
}

func denied(err error) bool {
	return mysqlerr.Is(err, mysqlerr.SchemaDenied, mysqlerr.TableDenied, mysqlerr.ColumnDenied)
}

func (r *run) checkState(ctx context.Context, s *dbserver.Server, unreached error) {
	switch {
	case unreached != nil && r.server == nil && r.StateDSN.FormatDSN() == r.SourceDSN.FormatDSN():
		r.unchecked("state", "it needs the same connection")
		return
	case unreached != nil:
		r.failed("state", connect.ExplainMySQL("state.dsn", r.StateDSN, unreached))
		return
	}
	r.checkStateSession(ctx)
	if writable := takesState(s); !writable.Met {
		r.judge("state", Wrong, writable)
	} else {
		r.checkStateSchema(ctx, s)
	}
	const flush = "innodb_flush_log_at_trx_commit"
	harm := "make the ledger forget a payment"
	if !r.hasTransfers() {
		harm = "make a route forget its position or its epoch"
	}
	r.judge("state_durability", Advice, because(s.Equals(flush, "1", s.Set(flush, "1")), "on the state's server, or a crash can "+harm))
	if !r.starting {
		r.checkConnections(ctx, s)
	}
	r.stateReadable = true
	if !r.hasTransfers() {
		return
	}

	live, err := position.NewStore(r.stateDB, r.Name).Load(ctx)
	switch {
	case denied(err):
		r.unchecked("position", "it needs the state schema")
		return
	case absent(err):
		r.history.start = notBegun
		r.ok("position", "there is none yet; the first start begins at the end of the binlog")
	case err != nil:
		r.failed("position", err)
	default:
		r.history.start = begun
		r.checkPosition(ctx, live)
	}
	r.checkName(ctx)
}

func takesState(s *dbserver.Server) dbserver.Condition {
	return dbserver.Condition{
		Met: s.Primary().Met, Found: "the server that is to keep binlane's state is read-only", Needed: "one that takes writes",
		Remedy: dbserver.Remedy{Steps: "point state.dsn at a primary"},
	}
}

func (r *run) checkStateSchema(ctx context.Context, s *dbserver.Server) {
	schema := column.QuoteName(r.StateSchema)
	version, err := state.ReadVersion(ctx, r.stateDB)
	if err != nil && !absent(err) && !denied(err) {
		r.failed("state", fmt.Errorf("read the version of schema %s: %w", r.StateSchema, err))
		return
	}
	if refused, is := errors.AsType[*state.VersionError](state.CanMigrate(version)); is {
		r.add(Finding{
			Check: "state", Result: Wrong, Found: fmt.Sprintf("schema %s has version %d", r.StateSchema, version),
			Needed: refused.Needed, Fix: refused.Fix,
		})
		return
	}
	probes := []string{"SELECT 1 FROM {}.entries", "INSERT INTO {}.entries (seq) VALUES (0)", "UPDATE {}.entries SET seq = 0"}
	found := fmt.Sprintf("the account may use schema %s at %s%s", r.StateSchema, r.StateDSN.Addr, r.checkLink(ctx, r.stateServer, r.StateDSN))
	if version < state.Version {
		probes = append(probes, "CREATE TABLE {}.never_created (id INT PRIMARY KEY)")
		found += ", which the first start sets up"
	}
	lacking, err := lackingGrants(ctx, r.stateServer, schema, probes...)
	if err != nil {
		r.failed("state", fmt.Errorf("test the grants on schema %s: %w", r.StateSchema, err))
		return
	}
	if len(lacking) == 0 {
		r.ok("state", found)
		return
	}
	grant := s.Grant("ALL", schema+".*")
	grant.Steps = "or set state.dsn, to keep the state with another account or on another server"
	r.judge("state", Wrong, dbserver.Condition{
		Found: fmt.Sprintf("%s lacks %s on schema %s", s.Account, strings.Join(lacking, ", "), r.StateSchema), Needed: "a schema of binlane's own", Remedy: grant,
	})
}

// lackingGrants returns the first word of each statement that the account may not run. {} stands for name.
// Preparing a statement tests its privileges, before its table need exist, and runs nothing.
func lackingGrants(ctx context.Context, db *sql.DB, name string, statements ...string) (lacking []string, _ error) {
	for _, statement := range statements {
		prepared, err := db.PrepareContext(ctx, strings.Replace(statement, "{}", name, 1))
		_, answered := errors.AsType[*mysql.MySQLError](err)
		switch {
		case err == nil:
			_ = prepared.Close()
		case denied(err):
			lacking = append(lacking, strings.Fields(statement)[0])
		case !answered, mysqlerr.Is(err, mysqlerr.TooManyPrepared):
			return nil, err
		}
	}
	return lacking, nil
}

// checkName finds what the ledger would refuse when it is opened, which cannot be done without writing.
func (r *run) checkName(ctx context.Context) {
	const check = "name"
	table := r.Table.Schema + "." + r.Table.Table
	var known, other string
	h := &r.history
	err := r.stateDB.QueryRowContext(ctx, `SELECT source_table, topic, partitions, identity, topic_id,
		(SELECT COUNT(*) FROM partitions WHERE pipeline = id) FROM pipelines WHERE name = ?`, r.Name).
		Scan(&known, &h.topic, &h.partitions, &h.identity, &h.topicID, &h.consumed)
	if (err == nil || absent(err)) && r.opened != nil {
		var server string
		server, err = position.Identity(ctx, r.sourceDB)
		if err == nil {
			other, err = ledger.OtherPipeline(ctx, r.stateDB, r.Name, ledger.Source{Server: server, Table: table, KeyOf: r.opened.KeyOf})
		}
	}
	switch {
	case err != nil && !absent(err):
		r.failed(check, fmt.Errorf("read the pipelines of schema %s: %w", r.StateSchema, err))
	case other != "":
		r.add(Finding{
			Check: check, Result: Wrong, Found: fmt.Sprintf("table %s already belongs to the pipeline %q", table, other),
			Needed: "one pipeline for a table, since a second would pay its transfers again", Fix: fmt.Sprintf("set name to %q", other),
		})
	case known != "" && known != table:
		r.add(Finding{
			Check: check, Result: Wrong, Found: fmt.Sprintf("the pipeline %q executes table %s", r.Name, known),
			Needed: table, Fix: "correct source.table, or give the new pipeline its own name",
		})
	case r.opened == nil:
		r.unchecked(check, "it needs the source server's identity, and a table that fits")
	default:
		err := ledger.CheckIDColumn(ctx, r.stateDB, r.Name, ledger.Source{ID: r.Table.ID, HasColumn: r.opened.HasColumn})
		if err == nil || absent(err) {
			_, err = source.NewTenancy(r.sourceDB, r.opened.Key(), r.history.identity).Look(ctx)
		}
		if err != nil {
			r.failed(check, err)
		} else {
			r.ok(check, "no other pipeline in the state has "+table+", and none is running on it")
		}
	}
}

func (r *run) checkPosition(ctx context.Context, live position.Live) {
	at := live.Checkpoint.Position
	if live.Gap != nil && live.Gap.Cause == gaps.Existing {
		r.ok("position", fmt.Sprintf("%s; %s", at, diagnosis.FirstSweepDue))
		return
	}
	gap := r.findGap(ctx, &r.report, live)
	if gap == nil {
		return
	}
	result := Wrong
	if gaps.SweptByRelay(gap, r.SweepOnGap) {
		result = Advice
	}
	r.add(gapFinding(result, at, gap, diagnosis.Gap(at, gap, r.SweepOnGap).Steps()))
}

// findGap returns the gap that is open, or that a reader would meet at once. If there is none, it reports the position.
func (r *run) findGap(ctx context.Context, to *report, live position.Live) *position.Gap {
	const check = "position"
	at := live.Checkpoint.Position
	if live.Gap != nil {
		return live.Gap
	}
	if !r.streams {
		to.unchecked(check, fmt.Sprintf("it is %s, and no gap is open; to try it, the account must be able to read the binlog", at))
		return nil
	}
	err := r.resume(ctx, live.Checkpoint)
	if ahead, found := errors.AsType[*cdc.Gap](err); found {
		return &position.Gap{Cause: string(ahead.Cause), Detail: ahead.Detail}
	}
	if err != nil {
		to.failed(check, err)
	} else {
		to.ok(check, fmt.Sprintf("the server can go on from %s", at))
	}
	return nil
}

func gapFinding(result Result, at position.Position, gap *position.Gap, fix string) Finding {
	return Finding{Check: "position", Result: result, Found: diagnosis.DescribeGap(at, gap), Needed: "a binlog without a gap", Fix: fix}
}

// resume connects as the relay would, and leaves once the server has accepted the checkpoint.
func (r *run) resume(ctx context.Context, from position.Checkpoint) error {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	accepted := false
	reader := cdc.Reader{
		Server:    r.SourceDSN,
		Connected: func(position.Position) { accepted = true; leave() },
		Commit:    func(*cdc.Transaction) error { return nil },
	}
	if err := reader.Follow(ctx, from); !accepted {
		return err
	}
	return nil
}
