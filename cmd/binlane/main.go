// Command binlane executes the transfers of an existing MySQL table: each once,
// and in its user's order. This package holds only flags, wiring and output.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	_ "time/tzdata" // schedule.time_zone must work in an image that has no zone files

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
)

const (
	exitFailed = 1
	exitUsage  = 2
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
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := &app{}
	cmd, err := a.rootCommand().ExecuteContextC(ctx)
	if err == nil {
		return
	}
	switch {
	case !a.began:
		err = usagef("%w\nRun '%s --help' for usage.", err, cmd.CommandPath())
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted before it was done; it is safe to run again")
	}
	if a.serving {
		a.log.Error().Msg(err.Error())
	} else {
		fmt.Fprintln(os.Stderr, "binlane:", err)
	}
	if errors.As(err, new(usageError)) {
		os.Exit(exitUsage)
	}
	os.Exit(exitFailed)
}

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:           "binlane",
		Short:         "Execute the transfers of an existing MySQL table: each once, in its user's order",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err = cmd.ValidateRequiredFlags(); err == nil { // cobra checks them only after this
				a.log, err = newLog(a.logLevel)
			}
			a.began = err == nil
			return err
		},
	}
	root.SetVersionTemplate("binlane {{.Version}}\n")
	root.PersistentFlags().StringVar(&a.configPath, "config", "", "the configuration `file` (default $BINLANE_CONFIG, or binlane.yaml)")
	root.PersistentFlags().StringVar(&a.logLevel, "log-level", "info", "the least `level` to log: debug, info, warn or error")
	root.AddCommand(
		a.initCommand(), a.checkCommand(),
		a.runCommand(), a.relayCommand(), a.consumeCommand(), a.scheduleCommand(),
		a.tailCommand(), a.positionCommand(), a.replayCommand(), a.sweepCommand(), a.repartitionCommand(), a.routeCommand(),
		a.statusCommand(), a.traceCommand(), a.listCommand(), a.auditCommand(), a.exportCommand(),
		a.resolveCommand(), a.retryCommand(), a.excludeCommand(),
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
