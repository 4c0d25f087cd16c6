// Package pipeline runs binlane inside a Go program, with a function in the place of the HTTP service.
// Everything else is as in binlane run: the relay, the row check, the ledger, the lanes, the limits, writeback,
// and the admin address. The binlane program's other commands work with the same file.
//
// Invariants:
//   - The handler is called only for a row that was just found in the trigger status, and whose claim is in the ledger.
//   - It is called again for a transfer that it may have paid only if executor.idempotent is true, or an operator says so.
//   - A process never has two calls of one user, or more calls than executor.max_in_flight, even if the handler ignores its context.
//   - What the handler returns as an error, or panics with, is neither logged nor stored, but for its type.
//   - Run handles no signal, and changes no logger, registry or other global setting.
package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/transfer"
)

// Call asks for one transfer to be executed.
type Call struct {
	// ID and User are the texts of the row's id and user.
	ID, User string
	// Key names the attempt. A repeat has the same one, so pass it on to a service that drops repeats.
	Key string
	// Fields is a JSON object of source.fields and source.computed, as the row check read them. A DECIMAL is a string.
	Fields json.RawMessage
}

// Handler executes a transfer. It is called from many goroutines, and its context ends after executor.timeout.
//
// Return transfer.OutcomeNotExecuted only if it is certain that no money moved, since the call is then made again.
// An error, a panic, or anything that is no outcome leaves the call in doubt. So does running past the timeout,
// after which only transfer.OutcomeSucceeded and transfer.OutcomeAccepted count, however late they come.
type Handler func(ctx context.Context, call Call) (transfer.Outcome, error)

// Options are what a program may set beside the file.
type Options struct {
	// Logger is slog.Default() if nil. A slow one loses lines, and holds no call up.
	Logger *slog.Logger
	// Reloads has the executor's limits and windows read again at each value, as SIGHUP does for binlane run.
	Reloads <-chan os.Signal
}

// Run runs the pipeline that the file at path describes, or with "" that of $BINLANE_CONFIG or binlane.yaml.
// It waits out an outage, and fails on what only a person can put right.
//
// Once ctx ends, it returns nil after each call has returned and is recorded. A call's context has
// ctx's values, but does not end with it, since a call that is cut short would be in doubt.
func Run(ctx context.Context, path string, handler Handler) error {
	return Options{}.Run(ctx, path, handler)
}

// Run is the function Run with these options.
func (o Options) Run(ctx context.Context, path string, handler Handler) error {
	if handler == nil {
		return errors.New("the handler is nil")
	}
	edition, err := config.Read(path, true)
	if err != nil {
		return err
	}
	log, flush := startLog(o.Logger)
	defer flush()
	service := app.Service{Mode: app.All, Edition: edition, Reloads: o.Reloads, Handler: handler.within(ctx)}
	return app.Run(ctx, app.Options{Config: edition.Config, Version: version(), Log: log}, service)
}

// version is that of this module in the program's build.
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		modules := append([]*debug.Module{&build.Main}, build.Deps...)
		if i := slices.IndexFunc(modules, func(m *debug.Module) bool { return m.Path == "github.com/binlane/binlane" }); i >= 0 {
			return modules[i].Version
		}
	}
	return "(unknown)"
}
