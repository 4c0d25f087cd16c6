package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/report/display"
	"github.com/binlane/binlane/internal/report/guess"
)

// initFlags are what binlane init was told.
type initFlags struct {
	app.Adoption
	where                             string
	tls                               connect.TLS
	useTLS, verifyName, force, stdout bool
}

func (c *cli) initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init --dsn DSN --table SCHEMA.TABLE",
		Short: "Read a table and write a commented configuration",
		Long: "Read a table of transfers, an outbox or a table to follow, and write a commented configuration. Transfers then lack only the executor.\n" +
			"It changes nothing in MySQL, and writes no password. What no flag gives is guessed.",
		Example: "  binlane init --dsn 'binlane:password@tcp(127.0.0.1:3306)/' --table bank.transfers\n  binlane init --table shop.orders --kind feed",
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
	flags.StringVar(&f.DSN, "dsn", "", "the `DSN`, as user:password@tcp(host:3306)/ (default $"+config.DSNVariable+")")
	flags.StringVar(&f.Table, "table", "", "the `table`, with its schema unless the DSN has a database")
	flags.StringVar((*string)(&f.Kind), "kind", "", "the table's `kind`: transfers, outbox or feed (default: outbox if it has the usual columns, or else transfers)")
	flags.BoolVar(&f.useTLS, "tls", false, "connect to MySQL with TLS; each of the next five flags does too")
	flags.StringVar(&f.tls.CAFile, "ca-file", "", "a PEM `file` with the authorities to trust (default: the system's)")
	flags.StringVar(&f.tls.CertFile, "cert-file", "", "a PEM `file` with a client certificate")
	flags.StringVar(&f.tls.KeyFile, "key-file", "", "a PEM `file` with its private key")
	flags.StringVar(&f.tls.ServerName, "server-name", "", "the `name` in the server's certificate (default: the DSN's host)")
	flags.BoolVar(&f.verifyName, "verify-name", true, "with --verify-name=false, trust any server that --ca-file vouches for")
	flags.StringVar(&f.Name, "name", "", "the pipeline's `name` (default: the table's)")
	flags.StringSliceVar(&f.Brokers, "brokers", []string{"127.0.0.1:9092"}, "Kafka's `addresses`, with commas between them")
	flags.Func("id-column", "the `column` that identifies a transfer or a feed's row, or several with commas between them", addTo(&f.ID))
	flags.StringVar(&f.User, "user-column", "", "the `column` of the user who pays")
	flags.StringVar(&f.Status, "status-column", "", "the `column` with the status")
	flags.Func("trigger", "the `status` in which a transfer is to be executed, or several with commas between them", addTo(&f.Trigger))
	flags.StringVar(&f.Version, "version-column", "", "the `column` of the application's optimistic lock")
	flags.StringVar(&f.where, "where", "", "the SQL `condition` that a row must meet to be paid, such as 'deleted = 0'")
	flags.StringSliceVar(&f.Plain, "plain-columns", nil, "the `columns` that only look like a version or a soft-delete flag")
	flags.StringSliceVar(&f.Fields, "fields", nil, "the other `columns` that may leave the database, with commas between them; '' for none")
	flags.StringVar(&f.Claimed, "claimed", "", "the `status` that binlane writes before a call")
	flags.BoolVar(&f.WithoutClaim, "without-claim", false, "the table has no spare status, so a cancellation can race a call")
	flags.StringVar(&f.Succeeded, "succeeded", "", "the `status` of a transfer that was paid")
	flags.StringVar(&f.Rejected, "rejected", "", "the `status` of a transfer that was declined")
	flags.BoolVar(&f.Schedules, "schedule", false, "have binlane move booked rows when they fall due")
	flags.StringVar(&f.Zone, "time-zone", "", "the `zone` of the due column, such as Asia/Seoul, unless that is a TIMESTAMP")
	flags.StringVar(&f.Due, "due-column", "", "the `column` with a booked transfer's due time")
	flags.StringVar(&f.DueFormat, "due-format", "", "how a number or a text holds that time: unix_seconds, unix_millis, or a `pattern` such as %Y%m%d%H%i%s")
	flags.StringVar(&f.Booked, "booked", "", "the `status` of a transfer that is booked for later")
	flags.StringVar(&f.Route.Topic, "topic", "", "an outbox's or a feed's `topic`")
	flags.StringVar(&f.Route.Existing, "existing", "", "what an outbox or a feed does with the rows that are there: `publish` or skip")
	flags.StringToStringVar(&f.Route.OutboxColumns, "outbox-columns", nil, "an outbox's `columns`, as in key=order_no,payload=body")
	flags.BoolVar(&f.force, "force", false, "overwrite the file if it exists")
	flags.BoolVar(&f.stdout, "stdout", false, "print the configuration, and write no file")
	_ = cmd.MarkFlagRequired("table") // fails only for a flag that does not exist
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.stdout && out.json {
			return app.Usagef("--stdout and --json would both print: give one of them")
		}
		if err := f.complete(); err != nil {
			return err
		}
		if err := f.chooseKind(flags); err != nil {
			return err
		}
		draft, err := app.Init(cmd.Context(), f.Adoption)
		if err == nil {
			err = refuseForeignFlags(flags, draft.Kind)
		}
		if err != nil {
			return err
		}
		if f.stdout {
			if draft.Export != nil {
				fmt.Fprintln(os.Stderr, strings.Join(exportLines(draft.Export), "\n"))
			}
			_, err = os.Stdout.WriteString(draft.Text)
			return err
		}
		result := initResult{File: config.Path(c.configPath), Draft: *draft, named: c.configPath != "", schedules: f.Schedules}
		if err := writeDraft(result.File, draft.Text, f.force); err != nil {
			return err
		}
		return out.print(result)
	}
	return cmd
}

// addTo makes a flag that is given again add to a list with commas.
func addTo(list *string) func(string) error {
	return func(text string) error {
		if *list != "" {
			text = *list + "," + text
		}
		*list = text
		return nil
	}
}

func writeDraft(path, text string, force bool) error {
	mode := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if force {
		mode = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	}
	file, err := os.OpenFile(path, mode, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return app.Usagef("%s exists already: add --force to overwrite it, name another with --config FILE, or only print with --stdout", path)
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

// complete refuses flags that contradict each other, and fills in what follows from the others.
func (f *initFlags) complete() (err error) {
	if f.WithoutClaim && f.Claimed != "" {
		return app.Usagef("--claimed and --without-claim contradict each other: give one of them")
	}
	f.Origin = "--dsn"
	if f.DSN == "" {
		f.Origin, f.DSN = config.DSNVariable, os.Getenv(config.DSNVariable)
	}
	if f.DSN == "" {
		return app.Usagef("there is no DSN: give --dsn 'user:password@tcp(host:3306)/', or set %s", config.DSNVariable)
	}
	for _, names := range [][]string{f.Fields, f.Plain} {
		for i, name := range names {
			names[i] = strings.TrimSpace(name)
		}
	}
	if f.Where, err = source.ParseWhere(f.where); err != nil {
		return app.Usagef("--where: %w", err)
	}
	if _, err := source.ParseDueFormat(f.DueFormat); f.DueFormat != "" && err != nil {
		return app.Usagef("--due-format: %w", err)
	}
	f.TLS, err = f.secured()
	return err
}

// secured returns nil without TLS. Its paths are absolute, since the file's would start at its own folder.
func (f *initFlags) secured() (_ *connect.TLS, err error) {
	f.tls.AnyName = !f.verifyName
	if !f.useTLS && f.tls == (connect.TLS{}) {
		return nil, nil
	}
	for _, path := range []*string{&f.tls.CAFile, &f.tls.CertFile, &f.tls.KeyFile} {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return &f.tls, err
}

func exportLines(e *config.DSNExport) []string {
	return []string{"The configuration holds no password. Give it the DSN, with the password in its place:", "  export " + e.Variable + "=" + shellQuote(e.Value)}
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

type initResult struct {
	File string `json:"file"`
	app.Draft

	// named means that other commands need --config to find the file.
	named     bool
	schedules bool
}

func (r initResult) lines() []string {
	lines := []string{fmt.Sprintf("wrote %s for %s %s", display.Word(r.File), kindNouns[r.Kind], display.Word(r.Table)), "", "KEY\tVALUE\tTO CHANGE IT\tHOW SURE"}
	for _, g := range r.Guesses {
		value := display.Line(strings.Join(g.Values, ", "))
		if strings.HasPrefix(g.Name, "source.computed.") && value != "" {
			value = "(SELECT …)" // which is too long for a table
		}
		lines = append(lines, strings.Join([]string{display.Line(g.Name), cmp.Or(value, "-"), cmp.Or(g.Flag, "edit the file"), display.Line(strings.TrimSuffix(string(g.Sureness)+": "+g.Why, ": "))}, "\t"))
	}
	lines = append(lines, "")
	if len(r.Secret) > 0 {
		lines = append(lines, "Left out, since they may hold secrets: "+display.Line(strings.Join(r.Secret, ", ")))
	}
	if r.Kind == app.OfTransfers && !r.schedules {
		lines = append(lines, "The section schedule is commented out; --schedule has binlane move the booked rows.")
	}
	if r.Export != nil {
		lines = append(lines, exportLines(r.Export)...)
	}
	if slices.ContainsFunc(r.Guesses, func(g guess.Key) bool { return g.Name == "source.trigger" && len(g.Values) == 0 }) {
		lines = append(lines, "First fill in source.trigger, the status in which a transfer is to be paid. No command takes the file until then.")
	}
	flag := ""
	if r.named {
		flag = " --config " + shellQuote(r.File)
	}
	if r.Kind != app.OfTransfers {
		return append(lines, r.routeSteps(flag)...)
	}
	return append(lines, "Next, and neither changes anything:", "  binlane check"+flag, "  binlane tail"+flag, "Then fill in the executor, and each other value that is unknown.")
}
