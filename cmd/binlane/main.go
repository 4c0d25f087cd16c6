// Command binlane executes the transfers of an existing MySQL table: each once,
// and in its user's order. This package holds only flags and output; internal/app does the wiring.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	_ "time/tzdata" // schedule.time_zone must work in an image that has no zone files

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/config"
)

const (
	exitFailed = 1
	exitUsage  = 2
	// exitOutputClosed is what a shell reports for other programs whose pipe was closed.
	exitOutputClosed = 128 + int(syscall.SIGPIPE)
)

// cli is what all commands share.
type cli struct {
	configPath string
	logLevel   string
	log        zerolog.Logger
	// began means that the command line was understood.
	began bool
	// serving means that standard error is a log, which an error must not break.
	serving bool
}

func main() {
	log, flushLog := startLog()
	a := &cli{log: log}
	root := a.rootCommand()
	cmd, err := root.ExecuteContextC(watchSignals(root, log))
	switch {
	case err == nil:
	case !a.began:
		err = app.Usagef("%w\nRun '%s --help' for usage.", err, cmd.CommandPath())
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted before it was done; it is safe to run again")
	}
	if err != nil && a.serving {
		a.log.Error().Msg(err.Error())
	}
	flushLog()
	if err != nil && !a.serving && !outputClosed(err) {
		fmt.Fprintln(os.Stderr, "binlane:", err)
	}
	os.Exit(exitStatus(err))
}

func exitStatus(err error) int {
	switch {
	case err == nil:
		return 0
	case outputClosed(err):
		return exitOutputClosed
	case errors.As(err, new(app.UsageError)):
		return exitUsage
	}
	return exitFailed
}

// outputClosed reports whether err says that the reader of standard output has gone, as head does when it has enough.
func outputClosed(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && failed.Path == os.Stdout.Name() && errors.Is(failed, syscall.EPIPE)
}

// begin runs before each command, once its flags are parsed.
func (a *cli) begin(cmd *cobra.Command, _ []string) error {
	if err := cmd.ValidateRequiredFlags(); err != nil { // cobra checks them only after this
		return err
	}
	level, err := parseLogLevel(a.logLevel)
	if err != nil {
		return err
	}
	zerolog.SetGlobalLevel(level)
	a.began = true
	return nil
}

// options reads the configuration.
func (a *cli) options() (app.Options, error) {
	c, err := config.Load(a.configPath)
	if err != nil {
		return app.Options{}, app.UsageError{Err: err}
	}
	return app.Options{Config: c, Version: version(), Log: a.log}, nil
}

func (a *cli) read(work func(*app.Reader) error) error {
	o, err := a.options()
	if err != nil {
		return err
	}
	return app.Read(o, work)
}

func (a *cli) steer(dryRun bool, work func(*app.Controller) error) error {
	o, err := a.options()
	if err != nil {
		return err
	}
	return app.Steer(o, dryRun, work)
}

func (a *cli) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:               "binlane",
		Short:             "Execute the transfers of an existing MySQL table: each once, in its user's order",
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.begin,
	}
	root.SetVersionTemplate("binlane {{.Version}}\n")
	root.PersistentFlags().StringVar(&a.configPath, "config", "", "the configuration `file` (default $BINLANE_CONFIG, or binlane.yaml)")
	root.PersistentFlags().StringVar(&a.logLevel, "log-level", "info", "the least `level` to log: debug, info, warn or error")
	root.AddCommand(
		a.initCommand(), a.checkCommand(),
		a.serviceCommand("run", app.All, "Run the relay, the consumer and, if configured, the scheduler and the other routes"),
		a.serviceCommand("relay", app.OnlyRelay, "Publish the table's moves, and any outboxes and feeds, to Kafka"),
		a.serviceCommand("consume", app.OnlyConsume, "Execute the transfers that a relay publishes, and deliver to any targets"),
		a.serviceCommand("schedule", app.OnlySchedule, "Move booked transfers to the trigger status when they fall due"),
		a.tailCommand(), a.positionCommand(), a.replayCommand(), a.sweepCommand(), a.repartitionCommand(), a.routeCommand(),
		a.statusCommand(), a.pageCommand(), a.traceCommand(), a.listCommand(), a.auditCommand(), a.exportCommand(),
		a.resolveCommand(), a.retryCommand(), a.excludeCommand(), a.acceptCommand(),
		a.pauseCommand(), a.resumeCommand(), a.recoverCommand(),
	)
	completeValues(root)
	return root
}

// builtAs is set by the linker in the image, whose build has no git history.
var builtAs string

// version is what Go stamps into a build: the tag, or else the commit.
func version() string {
	if builtAs != "" {
		return builtAs
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		return build.Main.Version
	}
	return "(unknown)"
}
