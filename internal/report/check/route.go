package check

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/internal/route/outbox"
	"github.com/binlane/binlane/position"
)

// targetsAtOnce keeps many copies on one server from using up its connections.
const targetsAtOnce = 16

// routeRun is one pass over the checks of an outbox or a feed.
type routeRun struct {
	report
	*route.Route
	run *run

	// table is nil unless it can be read, and fits means that its columns are as configured.
	table     *dbserver.Survey
	fits      bool
	sweepable bool
	// fields is nil unless this is a feed that fits.
	fields []feed.Field

	// readsTopic means that the route does so even without a target.
	readsTopic bool
	// compactionHarm is "" if the topic may be compacted.
	compactionHarm string
	targets        []*targetRun
}

// checkRoutes asks the source about one route after another. Topics and targets go side by side, since each may take seconds.
func (r *run) checkRoutes(ctx context.Context) {
	var routes []*routeRun
	begin := func(of *route.Route, checkTable func(*routeRun, context.Context)) *routeRun {
		u := &routeRun{report: report{route: of.Name}, Route: of, run: r}
		routes = append(routes, u)
		within(ctx, partTimeout, func(ctx context.Context) {
			if r.server == nil {
				u.unchecked("table", "it needs a connection to the source")
			} else {
				u.checkFilters(ctx, r.server, u.Table.Schema)
				checkTable(u, ctx)
			}
		})
		within(ctx, partTimeout, u.checkPosition)
		for _, t := range r.Targets {
			if t.Feed.Name == of.Name {
				u.targets = append(u.targets, &targetRun{report: report{route: t.FullName()}, Config: t, feed: u})
			}
		}
		return u
	}
	for _, o := range r.Outboxes {
		u := begin(outbox.New(o, r.sourceDB), func(u *routeRun, ctx context.Context) { u.checkOutbox(ctx, o) })
		u.compactionHarm = "since compaction keeps only each key's latest message, and refuses one without a key"
	}
	for _, f := range r.Feeds {
		u := begin(feed.New(f, feed.Origin{}, r.scanDB), func(u *routeRun, ctx context.Context) { u.checkFeed(ctx, f) })
		u.readsTopic = true // to notice a restore
		if f.Key != nil {
			u.compactionHarm = "unless the feed's key is unique, since compaction keeps only one row of each key"
		} else if !f.Tombstones {
			u.compactionHarm = "or else tombstones: true, without which compaction never forgets a deleted row"
		}
		if u.targets != nil {
			u.compactionHarm = "since a target that is behind misses changes, and then needs a sweep"
		}
	}

	var all sync.WaitGroup
	slots := make(chan struct{}, targetsAtOnce)
	for _, u := range routes {
		all.Go(func() { within(ctx, partTimeout, u.checkTopic) })
		for _, t := range u.targets {
			all.Go(func() {
				slots <- struct{}{}
				defer func() { <-slots }()
				t.check(ctx)
			})
		}
	}
	all.Wait()
	for _, u := range routes {
		r.findings = append(r.findings, u.findings...)
		for _, t := range u.targets {
			r.findings = append(r.findings, t.findings...)
		}
	}
}

func (u *routeRun) checkOutbox(ctx context.Context, o outbox.Config) {
	c, s, privileges := o.Columns, u.run.server, "SELECT"
	if c.Status != "" {
		privileges += ", UPDATE"
	}
	u.table = u.survey(ctx, s, u.Table, privileges, "or correct the outbox's table, if the name is wrong")
	if u.table == nil {
		return
	}
	u.checkEngine(u.table, Wrong, "or a message is published although its transaction is rolled back")

	// Verify tries the status last, so these two errors mean that the columns fit. Each has a finding of its own.
	err := u.Work.Verify(ctx, u.SweepFirst)
	refused := denied(err)
	if refused || errors.Is(err, dbserver.ErrReadOnly) {
		err = nil
	}
	u.checkFit(ctx, err, fmt.Sprintf("id is %s, message_id is %s, type is %s, key is %s, payload is %s", c.ID, c.MessageID, c.Type, c.Key, c.Payload))
	if c.Status == "" {
		return
	}
	// A message is made from an update when its row is set to wait again.
	u.checkPartialJSON(s, columnsOf(u.table, c.Type, c.Key, c.Payload))
	u.checkStatusGrant(ctx, c.Status, refused)
}

func (u *routeRun) checkStatusGrant(ctx context.Context, status string, refused bool) {
	const check = "grant_update"
	s := u.run.server
	if !u.fits || !s.Primary().Met {
		u.unchecked(check, "it needs the columns, and a server that takes writes")
		return
	}
	// This also tries to lock a row, which a grant on some columns does not allow on every server.
	switch writable, err := s.Writable(ctx, u.Table.Schema, u.Table.Name, status); {
	case err != nil:
		u.failed(check, err)
	case refused || !writable.Met:
		u.judge(check, Wrong, dbserver.Condition{
			Found: "the account of source.dsn may not keep the statuses in " + u.Table.String(), Needed: "UPDATE", Remedy: s.Grant("UPDATE", u.table.Name),
		})
	default:
		u.ok(check, "the account may keep the statuses in "+u.Table.String())
	}
}

func (u *routeRun) checkFeed(ctx context.Context, f feed.Config) {
	u.table = u.survey(ctx, u.run.server, u.Table, "SELECT", "or correct the feed's table, if the name is wrong")
	if u.table == nil {
		return
	}
	u.checkEngine(u.table, Advice, "or a snapshot's reads lock the table, and a crash can leave it unlike the binlog")
	usage, err := f.Usage(u.table.Layout, u.table.RowKey())
	u.fields = usage.Fields
	if err == nil {
		err = u.Work.Verify(ctx, u.SweepFirst)
	}
	names := make([]string, len(u.fields))
	for i, field := range u.fields {
		names[i] = field.Name
	}
	u.checkFit(ctx, err, "the fields are ["+strings.Join(names, ", ")+"]")
	if u.fields == nil {
		u.unchecked("foreign_keys", "they need the columns")
		return
	}
	u.checkCascades(ctx, f)
	u.checkPartialJSON(u.run.server, usage.Read)
	u.checkGenerated(u.table, usage.Read, "list the feed's columns without it")
}

// checkFit reports what Verify said. A route may begin on a table that it cannot sweep, but then it can never leave a gap.
func (u *routeRun) checkFit(ctx context.Context, misfit error, found string) {
	unfit := func(err error) bool { return err != nil && !errors.As(err, new(feed.Unfollowed)) } // which has a finding of its own
	if unfit(misfit) {
		u.failed("columns", misfit)
		return
	}
	u.fits = true
	u.ok("columns", found)
	if !u.SweepFirst {
		if err := u.Work.Verify(ctx, true); unfit(err) {
			u.add(Finding{Check: "sweep", Result: Advice, Found: err.Error(), Needed: "a table that can be swept, or nothing can clear a gap"})
			return
		}
	}
	u.sweepable = true
	u.ok("sweep", "the table can be swept")
}

// checkCascades looks for the changes that InnoDB makes by itself to what a feed reads.
func (u *routeRun) checkCascades(ctx context.Context, f feed.Config) {
	const check = "foreign_keys"
	parents, err := f.Parents(ctx, u.run.scanDB)
	refusal, refused := errors.AsType[feed.Unfollowed](err)
	switch {
	case refused && refusal.Key != nil:
		key := *refusal.Key
		key.OnDelete = "" // which Restrict would keep
		u.add(Finding{
			Check: check, Result: Wrong, Found: err.Error(), SQL: u.table.Restrict(key),
			Fix: "this takes the cascade out; it copies the table, and afterwards the application must change these rows before their parent",
		})
	case err != nil:
		u.failed(check, err)
	case len(parents) == 0:
		u.ok(check, "no foreign key cascades an unlogged change into what the feed reads")
	default:
		names := make([]string, len(parents))
		for i, parent := range parents {
			names[i] = parent.Table.String()
		}
		u.ok(check, "a snapshot follows each change that may cascade from "+strings.Join(names, ", "))
	}
}

func (u *routeRun) checkPosition(ctx context.Context) {
	const check = "position"
	r := u.run
	if !r.stateReadable {
		u.unchecked(check, "it needs the state")
		return
	}
	stored, err := route.Load(ctx, r.stateDB, r.Name, u.Name)
	switch {
	case denied(err):
		u.unchecked(check, "it needs the state schema")
		return
	case absent(err):
		u.ok(check, "there is none yet; the route begins at the end of the binlog")
		if u.Open != nil {
			u.checkOpening(ctx, errors.Is(err, position.ErrNotFound))
		}
		return
	case err != nil:
		u.failed(check, err)
		return
	case stored.Note.Table != u.Table.String():
		u.add(Finding{
			Check: "name", Result: Wrong, Found: fmt.Sprintf("the route %q has followed table %s", u.Name, stored.Note.Table),
			Needed: u.Table.String(), Fix: "correct its table, or give the new route its own name",
		})
		u.unchecked(check, "the saved one is another table's")
		return
	}
	at := stored.Checkpoint.Position
	sweep := "run binlane route sweep " + u.Name
	switch gap := r.findGap(ctx, &u.report, stored.Live); {
	case gap == nil:
	case !u.sweepable:
		u.add(gapFinding(Wrong, at, gap, "see to it that the table can be swept, and then "+sweep))
	case u.SweepsAtGap(stored.Note):
		u.add(gapFinding(Advice, at, gap, "a running route sweeps the table by itself"))
	default:
		u.add(gapFinding(Wrong, at, gap, sweep))
	}
}
