// Package rig sets up what surrounds binlane in the demo, the bench, the fault harness and the
// program's tests: the application's table, a configuration, a bank, the processes, and the waits.
//
// Invariants:
//
//   - A [Rig] undoes all that it has started, last step first.
//   - No wait outlasts its context, and one that counts also ends when the count stands still for [Patience].
//   - A [Config] sets only what its caller names, and leaves the rest at binlane's defaults.
package rig

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

// Rig owns a temporary folder, and whatever is started through it. Its methods are safe for concurrent use.
type Rig struct {
	Folder string
	// Binary is the path of binlane. It is where Build writes, unless the caller names another program.
	Binary string

	mu      sync.Mutex
	closers []func() error
}

// New makes the folder, with purpose in its name.
func New(purpose string) (*Rig, error) {
	folder, err := os.MkdirTemp("", "binlane-"+purpose+"-")
	if err != nil {
		return nil, err
	}
	r := &Rig{Folder: folder, Binary: filepath.Join(folder, "binlane")}
	r.OnClose(func() error { return os.RemoveAll(folder) })
	return r, nil
}

// OnClose adds a step to undo.
func (r *Rig) OnClose(undo func() error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closers = append(r.closers, undo)
}

// KillOnClose has a process end with the rig.
func (r *Rig) KillOnClose(p Process) {
	r.OnClose(func() error {
		p.Kill()
		return nil
	})
}

// Scope returns a function that undoes only the steps that were added after this call.
func (r *Rig) Scope() (closeScope func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := len(r.closers)
	return func() { r.closeTo(kept) }
}

// Close undoes every step.
func (r *Rig) Close() { r.closeTo(0) }

func (r *Rig) closeTo(kept int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, undo := range slices.Backward(r.closers[kept:]) {
		_ = undo() // nothing is left to do about a failure
	}
	r.closers = r.closers[:kept]
}

// Build compiles binlane to Binary.
func (r *Rig) Build(ctx context.Context) error { return sidecar.Build(ctx, r.Binary) }

// StartMySQL returns a new server and root's connections to it. A query without arguments may hold several statements.
func (r *Rig) StartMySQL(ctx context.Context, options stack.MySQLOptions) (*stack.MySQL, *sql.DB, error) {
	server, err := stack.StartMySQL(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	r.OnClose(server.Close)
	config, err := mysql.ParseDSN(server.DSN() + "?multiStatements=true")
	if err != nil {
		return nil, nil, err
	}
	config.Logger = &mysql.NopLogger{} // it would log each connection that a restart breaks
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, nil, err
	}
	db := sql.OpenDB(connector)
	r.OnClose(db.Close)
	return server, db, nil
}

// StartBank starts a stand-in bank.
func (r *Rig) StartBank(options bank.Options) (*bank.Bank, error) {
	started, err := bank.Start(options)
	if err != nil {
		return nil, err
	}
	r.OnClose(started.Close)
	return started, nil
}

// StartProxy starts a proxy, with which the way to target can be cut or stalled.
func (r *Rig) StartProxy(target string) (*stack.Proxy, error) {
	started, err := stack.StartProxy(target)
	if err != nil {
		return nil, err
	}
	r.OnClose(started.Close)
	return started, nil
}

// Configure writes a pipeline's file, and returns binlane with that file and the variables in env.
func (r *Rig) Configure(c Config, env ...string) (sidecar.Program, error) {
	folder := filepath.Join(r.Folder, c.Name)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return sidecar.Program{}, err
	}
	program := sidecar.Program{Path: r.Binary, Config: filepath.Join(folder, "binlane.yaml"), Env: env}
	return program, os.WriteFile(program.Config, []byte(c.YAML()), 0o600)
}

// Serve starts run, relay, consume or schedule, and does not wait until it is ready.
func (r *Rig) Serve(program sidecar.Program, command string) (*sidecar.Process, error) {
	started, err := program.Serve(command)
	if err != nil {
		return nil, err
	}
	r.KillOnClose(started)
	return started, nil
}
