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
)

const (
	exitFailed = 1
	exitUsage  = 2
	// exitDiffers tells a copy that was compared, and differs, from one that could not be.
	exitDiffers = 3
	// exitOutputClosed is what a shell reports for other programs whose pipe was closed.
	exitOutputClosed = 128 + int(syscall.SIGPIPE)
)

// cli is what all commands share.
type cli struct {
	configPath string
	logLevel   string
	log        zerolog.Logger
	// reloads has a SIGHUP that a long-running command has yet to act on.
	reloads chan os.Signal
	// began means that the command line was understood.
	began bool
	// serving means that standard error is a log, which an error must not break.
	serving bool
}

func main() {
	log, flushLog := startLog()
	c := &cli{log: log, reloads: make(chan os.Signal, 1)}
	root := c.rootCommand()
	cmd, err := root.ExecuteContextC(c.watchSignals(root))
	switch {
	case err == nil:
	case !c.began:
		err = app.Usagef("%w\nRun '%s --help' for usage.", err, cmd.CommandPath())
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted before it was done; it is safe to run again")
	}
	if err != nil && c.serving {
		c.log.Error().Msg(err.Error())
	}
	flushLog()
	if err != nil && !c.serving && !outputClosed(err) {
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
	case errors.As(err, new(differs)):
		return exitDiffers
	}
	return exitFailed
}

// outputClosed reports whether err says that the reader of standard output has gone, as head does when it has enough.
func outputClosed(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && failed.Path == os.Stdout.Name() && errors.Is(failed, syscall.EPIPE)
}

// begin runs before each command, once its flags are parsed.
func (c *cli) begin(cmd *cobra.Command, _ []string) error {
	if err := cmd.ValidateRequiredFlags(); err != nil { // cobra checks them only after this
		return err
	}
	level, err := parseLogLevel(c.logLevel)
	if err != nil {
		return err
	}
	zerolog.SetGlobalLevel(level)
	c.began = true
	return nil
}

func (c *cli) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:               "binlane",
		Short:             "Execute the transfers of an existing MySQL table: each once, in its user's order",
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: c.begin,
	}
	root.SetVersionTemplate("binlane {{.Version}}\n")
	root.PersistentFlags().StringVar(&c.configPath, "config", "", "the configuration `file` (default $BINLANE_CONFIG, or binlane.yaml)")
	root.PersistentFlags().StringVar(&c.logLevel, "log-level", "info", "the least `level` to log: debug, info, warn or error")
	root.AddCommand(
		c.initCommand(), c.checkCommand(),
		c.serviceCommand("run", app.All, "Run the relay, the consumer and, if configured, the scheduler and the other routes"),
		c.serviceCommand("relay", app.OnlyRelay, "Publish the table's moves, and any outboxes and feeds, to Kafka"),
		c.serviceCommand("consume", app.OnlyConsume, "Execute the transfers that a relay publishes, and deliver to any targets"),
		c.serviceCommand("schedule", app.OnlySchedule, "Move booked transfers to the trigger status when they fall due"),
		c.tailCommand(), c.positionCommand(), c.replayCommand(), c.sweepCommand(), c.repartitionCommand(), c.routeCommand(),
		c.statusCommand(), c.pageCommand(), c.traceCommand(), c.listCommand(), c.auditCommand(), c.exportCommand(),
		c.resolveCommand(), c.retryCommand(), c.excludeCommand(), c.acceptCommand(),
		c.pauseCommand(), c.resumeCommand(), c.recoverCommand(),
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
