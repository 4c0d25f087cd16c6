package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
)

// commandPatience is how long a short command may go on after a signal. A batch of decisions takes a minute at most.
const commandPatience = 70 * time.Second

// longRunning is the annotation of a command that runs until it is told to stop.
const longRunning = "long-running"

// watchSignals returns the context of the command that the command line names.
func (c *cli) watchSignals(root *cobra.Command) context.Context {
	signal.Ignore(syscall.SIGPIPE) // so that a write to a closed pipe fails, and does not end the process on the spot
	cmd, _, err := root.Find(os.Args[1:])
	if err == nil && cmd.Annotations[longRunning] != "" {
		signal.Notify(c.reloads, syscall.SIGHUP)
		return untilStopSignal(c.log)
	}
	return untilInterrupt()
}

// untilStopSignal returns the context of a long-running command. No signal here ends the process
// or suspends it, however often it comes, since either would leave the calls in flight in doubt.
// Go itself discards the other signals that people send, such as SIGUSR1 and SIGALRM.
func untilStopSignal(log zerolog.Logger) context.Context {
	// A job in the background gets these when it uses its terminal. Caught, they would come again with each try.
	signal.Ignore(syscall.SIGTTIN, syscall.SIGTTOU)
	caught := []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGTSTP}
	signals := make(chan os.Signal, len(caught))
	signal.Notify(signals, caught...)
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for received := range signals {
			log := log.With().Stringer("signal", received).Logger()
			switch received {
			case syscall.SIGTSTP:
				log.Info().Msg("this signal changes nothing: send SIGTERM to stop the process, or run binlane pause to stop calls")
				continue
			case syscall.SIGQUIT, syscall.SIGABRT:
				log.Error().Str("goroutines", goroutines()).Msg("these are the goroutines, for a bug report")
			}
			if ctx.Err() != nil {
				log.Warn().Msg("already stopping: only SIGKILL ends the process sooner, and it leaves the calls in flight in doubt")
			}
			stop()
		}
	}()
	return ctx
}

func goroutines() string {
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a Builder does not fail
	return stacks.String()
}

// untilInterrupt returns the context of a short command, which finishes what it must not leave half done.
// Only Ctrl-C cuts that short: a closed terminal and the timeout command each send their signal twice.
func untilInterrupt() context.Context {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores it
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		<-signals
		signal.Reset(syscall.SIGINT)
		stop()
		time.Sleep(commandPatience)
		os.Exit(exitFailed) // it is stuck, as on an output that nobody reads
	}()
	return ctx
}
