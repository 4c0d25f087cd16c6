package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/spf13/cobra"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/report/guess"
)

const dsnVariable = "MYSQL_DSN"

// initFlags are what binlane init was told.
type initFlags struct {
	dsn, table, name, where, zone     string
	withoutClaim, schedule            bool
	brokers                           []string
	given                             guess.Choices
	tls                               connect.TLS
	useTLS, verifyName, force, stdout bool
}

func (a *app) initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init --dsn DSN --table SCHEMA.TABLE",
		Short: "Read a table and write a commented configuration",
		Long: "Read a table and write a commented configuration, which lacks only the executor.\n" +
			"It changes nothing in MySQL, and writes no password. What no flag gives is guessed.",
		Example: "  binlane init --dsn 'binlane:password@tcp(127.0.0.1:3306)/' --table bank.transfers",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // which cobra would quote
				return errors.New("init takes no argument: give the DSN after --dsn, in single quotes")
			}
			return nil
		},
	}
	var f initFlags
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.dsn, "dsn", "", "the `DSN`, as user:password@tcp(host:3306)/ (default $"+dsnVariable+")")
	flags.StringVar(&f.table, "table", "", "the `table` of transfers, with its schema unless the DSN has a database")
	flags.BoolVar(&f.useTLS, "tls", false, "connect to MySQL with TLS; each of the next five flags does too")
	flags.StringVar(&f.tls.CAFile, "ca-file", "", "a PEM `file` with the authorities to trust (default: the system's)")
	flags.StringVar(&f.tls.CertFile, "cert-file", "", "a PEM `file` with a client certificate")
	flags.StringVar(&f.tls.KeyFile, "key-file", "", "a PEM `file` with its private key")
	flags.StringVar(&f.tls.ServerName, "server-name", "", "the `name` in the server's certificate (default: the DSN's host)")
	flags.BoolVar(&f.verifyName, "verify-name", true, "with --verify-name=false, trust any server that --ca-file vouches for")
	flags.StringVar(&f.name, "name", "", "the pipeline's `name` (default: the table's)")
	flags.StringSliceVar(&f.brokers, "brokers", []string{"127.0.0.1:9092"}, "Kafka's `addresses`, with commas between them")
	flags.StringVar(&f.given.ID, "id-column", "", "the `column` that identifies a transfer")
	flags.StringVar(&f.given.User, "user-column", "", "the `column` of the user who pays")
	flags.StringVar(&f.given.Status, "status-column", "", "the `column` with the status")
	flags.StringVar(&f.given.Trigger, "trigger", "", "the `status` in which a transfer is to be executed")
	flags.StringVar(&f.given.Version, "version-column", "", "the `column` of the application's optimistic lock")
	flags.StringVar(&f.where, "where", "", "the SQL `condition` that a row must meet to be paid, such as 'deleted = 0'")
	flags.StringSliceVar(&f.given.Plain, "plain-columns", nil, "the `columns` that only look like a version or a soft-delete flag")
	flags.StringSliceVar(&f.given.Fields, "fields", nil, "the other `columns` that may leave the database, with commas between them; '' for none")
	flags.StringVar(&f.given.Claimed, "claimed", "", "the `status` that binlane writes before a call")
	flags.BoolVar(&f.withoutClaim, "without-claim", false, "the table has no spare status, so a cancellation can race a call")
	flags.StringVar(&f.given.Succeeded, "succeeded", "", "the `status` of a transfer that was paid")
	flags.StringVar(&f.given.Rejected, "rejected", "", "the `status` of a transfer that was declined")
	flags.BoolVar(&f.schedule, "schedule", false, "have binlane move booked rows when they fall due")
	flags.StringVar(&f.zone, "time-zone", "", "the `zone` of the due column, such as Asia/Seoul, unless that is a TIMESTAMP")
	flags.StringVar(&f.given.Due, "due-column", "", "the `column` with a booked transfer's due time")
	flags.StringVar(&f.given.Booked, "booked", "", "the `status` of a transfer that is booked for later")
	flags.BoolVar(&f.force, "force", false, "overwrite the file if it exists")
	flags.BoolVar(&f.stdout, "stdout", false, "print the configuration, and write no file")
	_ = cmd.MarkFlagRequired("table") // fails only for a flag that does not exist
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.stdout && out.json {
			return usagef("--stdout and --json would both print: give one of them")
		}
		if f.withoutClaim && f.given.Claimed != "" {
			return usagef("--claimed and --without-claim contradict each other: give one of them")
		}
		text, result, err := f.draft(cmd.Context())
		if err != nil {
			return err
		}
		if f.stdout {
			if result.Export != nil {
				fmt.Fprintln(os.Stderr, strings.Join(result.Export.lines(), "\n"))
			}
			_, err = os.Stdout.WriteString(text)
			return err
		}
		result.File, result.named = config.Path(a.configPath), a.configPath != ""
		if err := writeDraft(result.File, text, f.force); err != nil {
			return err
		}
		return out.print(result)
	}
	return cmd
}

func writeDraft(path, text string, force bool) error {
	mode := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if force {
		mode = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	}
	file, err := os.OpenFile(path, mode, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return usagef("%s exists already: add --force to overwrite it, name another with --config FILE, or only print with --stdout", path)
	}
	if err == nil {
		_, err = file.WriteString(text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot write the configuration: name another place with --config FILE (%w)", err)
	}
	return nil
}

func (f *initFlags) draft(ctx context.Context) (text string, result initResult, err error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	origin := "--dsn"
	if f.dsn == "" {
		origin, f.dsn = dsnVariable, os.Getenv(dsnVariable)
	}
	if f.dsn == "" {
		return "", result, usagef("there is no DSN: give --dsn 'user:password@tcp(host:3306)/', or set %s", dsnVariable)
	}
	secured, err := f.secured()
	if err != nil {
		return "", result, err
	}
	dsn, schema, name, err := config.ParseSource(origin, f.dsn, f.table, secured)
	if err != nil {
		return "", result, usageError{inFlags(err)}
	}
	db, err := connect.Source(dsn)
	if err != nil {
		return "", result, usagef("%s: %w", origin, err)
	}
	defer db.Close()
	server, err := dbserver.Inspect(ctx, db)
	if err != nil {
		return "", result, inFlags(connect.ExplainMySQL(origin, dsn, err))
	}
	table, err := server.Survey(ctx, schema, name)
	if err != nil {
		return "", result, fmt.Errorf("--table: %w", err)
	}
	g, err := f.guess(ctx, table)
	if err != nil {
		return "", result, err
	}
	draft := g.draft(table)
	draft.Name, draft.Brokers, draft.DSN, draft.TLS = cmp.Or(f.name, pipelineName(name)), f.brokers, f.dsn, secured
	draft.WithoutClaim, draft.Schedules, draft.Zone = f.withoutClaim, f.schedule, f.zone
	result = initResult{Table: schema + "." + name, Guesses: g.shown(f), schedules: f.schedule, Secret: g.Fields.Secret}
	draft.DSNVariable, result.Export = referToDSN(f.dsn, dsn)

	text, c, err := draft.Render()
	if err == nil {
		err = g.fit(ctx, table, c)
	}
	if err != nil {
		return "", result, usagef("nothing was written, since the configuration would not work:\n%w\nRun 'binlane init --help' for the flag that sets each key.", err)
	}
	return text, result, nil
}

// secured returns nil without TLS. Its paths are absolute, since the file's would start at its own folder.
func (f *initFlags) secured() (_ *connect.TLS, err error) {
	if f.tls.AnyName = !f.verifyName; !f.useTLS && f.tls == (connect.TLS{}) {
		return nil, nil
	}
	for _, path := range []*string{&f.tls.CAFile, &f.tls.CertFile, &f.tls.KeyFile} {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return &f.tls, err
}

// inFlags says how to follow a fix that names a key of source.tls.
func inFlags(err error) error {
	if !strings.Contains(err.Error(), "source.tls") {
		return err
	}
	return fmt.Errorf("%w\nIn binlane init, --tls sets source.tls, and its keys are --ca-file, --cert-file, --key-file, --server-name and --verify-name", err)
}

// guess fails unless there is a value for each key that must have one.
func (f *initFlags) guess(ctx context.Context, table *dbserver.Survey) (g guesses, err error) {
	for _, names := range [][]string{f.given.Fields, f.given.Plain} {
		for i, name := range names {
			names[i] = strings.TrimSpace(name)
		}
	}
	if f.given.Where, err = source.ParseWhere(f.where); err != nil {
		return g, usagef("--where: %w", err)
	}
	g.Columns = guess.ColumnsOf(table, f.given)
	g.Trigger.Value, g.Booked.Value = f.given.Trigger, f.given.Booked
	if status := table.Column(g.Status.Value); status != nil {
		var seen []string
		if status.Kind() != column.KindEnum {
			if seen, err = table.Statuses(ctx, status); err != nil {
				return g, err
			}
		}
		g.Statuses = guess.StatusesOf(status, seen, f.given)
	} else if g.Status.Sureness == guess.Given {
		g.Trigger.Value = "PREPARATION" // any, so that the draft gets as far as naming the columns that there are
	}
	var lacking []string
	for _, shown := range g.shown(f) {
		if shown.required && shown.Sureness == guess.Unknown {
			lacking = append(lacking, fmt.Sprintf("  give %s: %s", shown.Flag, oneLine(shown.Why)))
		}
	}
	if len(lacking) > 0 {
		return g, usagef("nothing was written, since some of it cannot be guessed:\n%s", strings.Join(lacking, "\n"))
	}
	return g, nil
}

// fit returns what a start would refuse in c, or in what was given for a section that is not complete.
func (g guesses) fit(ctx context.Context, table *dbserver.Survey, c *config.Config) error {
	bound := tableConfig(c)
	if g.Due.Sureness == guess.Given {
		bound.Due, bound.Zone = g.Due.Value, time.UTC
	}
	for status, one := range map[source.Status]guess.Guess{
		source.StatusBooked: g.Booked, source.StatusClaimed: g.Claimed, source.StatusSucceeded: g.Succeeded, source.StatusRejected: g.Rejected,
	} {
		if one.Sureness == guess.Given {
			bound.Statuses[status] = one.Value
		}
	}
	misfits := source.MisfitsOf(ctx, table, bound)
	return errors.Join(slices.Concat(misfits.Columns, misfits.Statuses, []error{misfits.Key})...)
}

var unfitForPipelineName = regexp.MustCompile(`[^a-z0-9_]+`)

func pipelineName(table string) string {
	return cmp.Or(strings.Trim(unfitForPipelineName.ReplaceAllString(strings.ToLower(table), "-"), "-_"), "transfers")
}

// referToDSN returns the variable that the file is to name, or "" if it may hold the
// DSN itself, and what the user must then export, or nil.
func referToDSN(text string, dsn *mysql.Config) (variable string, export *dsnExport) {
	// A variable that holds something else would lead the file to another server.
	for variable = dsnVariable; os.Getenv(variable) != ""; variable = "BINLANE_" + variable {
		if os.Getenv(variable) == text {
			return variable, nil
		}
	}
	if dsn.Passwd == "" {
		return "", nil
	}
	shown := dsn.Clone()
	if shown.Passwd = "PASSWORD"; shown.TLSConfig == "source.tls" {
		shown.TLSConfig = "" // the file has that
	}
	return variable, &dsnExport{Variable: variable, Value: shown.FormatDSN()}
}
