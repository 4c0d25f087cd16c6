// Command binlane executes the transfers of an existing MySQL table: each once,
// and in its user's order. This package holds only flags, wiring and output.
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
)

const (
	exitFailed = 1
	exitUsage  = 2
	// exitOutputClosed is what a shell reports for other programs whose pipe was closed.
	exitOutputClosed = 128 + int(syscall.SIGPIPE)
)

// usageError is a mistake in the command line or the configuration.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// app is what all commands share.
type app struct {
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
	a := &app{log: log}
	root := a.rootCommand()
	cmd, err := root.ExecuteContextC(watchSignals(root, log))
	switch {
	case err == nil:
	case !a.began:
		err = usagef("%w\nRun '%s --help' for usage.", err, cmd.CommandPath())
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
	case errors.As(err, new(usageError)):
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
func (a *app) begin(cmd *cobra.Command, _ []string) error {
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

func (a *app) rootCommand() *cobra.Command {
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
		a.runCommand(), a.relayCommand(), a.consumeCommand(), a.scheduleCommand(),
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
