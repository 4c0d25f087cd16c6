// Package bank is the stand-in bank of the demo, the tests and the benchmarks:
// an HTTP server on loopback that executes transfers and keeps its own history.
// It is the judge of binlane's promises, so it shares no code with binlane.
//
// It serves POST /transfers/{id}/execute with binlane's default body and an
// Idempotency-Key, and answers:
//
//	200 {"result":"paid"}
//	200 {"result":"rejected"}
//	200 {"result":"deferred"}
//	202 {"job":"job-1"} in place of those three (see [Options.Later])
//	400 the key, the transfer id or the user id is missing, or the ids differ
//	401 the token is missing or has expired (see [Options.TokenLife])
//	422 the key was used with another body (idempotent banks only)
//	423 the user already has a call running
//	429 the bank is closed for maintenance
//
// It serves GET /attempts/{key} for lookups, idempotent or not, and answers with
// the first of these that holds:
//
//	200 {"state":"paid"}      a call with that Idempotency-Key has paid
//	200 {"state":"running"}   one is running
//	200 {"state":"rejected"}  one was rejected
//	404
//
// GET /jobs/{job} answers in the same way about one job, which may also be "deferred".
// POST /token issues tokens by OAuth2's client credentials grant, with Basic authentication.
//
// Invariants:
//
//   - A user has at most one call running. A second one is refused, and counted
//     as an overlap.
//   - A call that is running goes on to its end, even if its caller dies.
//   - A call is in the history, and its user is free, before any of its answer is
//     sent. So a caller that waits for each answer never overlaps, and a paid
//     call whose answer hangs is no longer running. A job is the exception: it
//     runs, and holds its user, until it has settled.
//   - The hooks in [Options] are called with no lock held, and may use the bank.
package bank

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"
)

// Options says how a bank behaves. With the zero value it pays every call at once.
type Options struct {
	// Idempotent makes the bank honour Idempotency-Key. A repeat of a key that was
	// paid, rejected or deferred gets the first answer and pays nothing. A repeat
	// of one that is still running waits for it, and is no overlap. A key that was
	// only refused is free to run again, but no key may ever change its body.
	// Otherwise every accepted call pays, whatever its key.
	Idempotent bool

	// Latency says how long a payment or a rejection takes. Refusals and repeated
	// answers take no time. It is called concurrently.
	Latency func(Call) time.Duration

	// Decide chooses what happens to each call that the bank does not itself
	// refuse. It is called concurrently, and the call is running for as long as it
	// blocks. It sees the repeats of an idempotent bank too: it can refuse one, or
	// drop or hang its answer, but can neither pay again nor change that answer.
	Decide func(Call) Action

	// Later makes the bank answer each call that it does not refuse with a job, at
	// once. The job then takes the Latency. A repeat gets its key's first job.
	Later bool

	// Settled is called when a job has ended, as by a bank that notifies the application.
	Settled func(Call, State)

	// TokenLife, if not zero, makes calls and lookups need a bearer token, which lasts
	// this long. Clients are told of it in whole seconds, rounded up.
	TokenLife time.Duration
}

// Call is one request to execute a transfer.
type Call struct {
	TransferID string
	UserID     string
	Key        string // the Idempotency-Key
	Body       string
	// Number is 1 for a transfer's first call. Refused calls count too.
	Number int
	At     time.Time // when it arrived
}

// Bank is a running stand-in bank. Its methods are safe for concurrent use.
type Bank struct {
	options Options
	addr    string
	closing chan struct{}
	close   func() error

	mu          sync.Mutex
	maintenance bool
	running     map[string]struct{}  // user ids
	keys        map[string]*keyUse   // empty unless idempotent
	tokens      map[string]time.Time // when each expires
	history     history
}

// Start opens a bank on a free port of 127.0.0.1.
func Start(options Options) (*Bank, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the bank: %w", err)
	}
	b := &Bank{
		options: options,
		addr:    listener.Addr().String(),
		closing: make(chan struct{}),
		running: map[string]struct{}{},
		keys:    map[string]*keyUse{},
		tokens:  map[string]time.Time{},
		history: history{jobs: map[string]State{}, callsByTransfer: map[string]int{}, byKey: map[string]keyHistory{}},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /transfers/{id}/execute", b.serve)
	mux.HandleFunc("GET /attempts/{key}", b.serveLookup)
	mux.HandleFunc("GET /jobs/{job}", b.serveJob)
	mux.HandleFunc("POST /token", b.serveToken)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	b.close = sync.OnceValue(func() error {
		err := server.Close()
		close(b.closing)
		if serveErr := <-served; !errors.Is(serveErr, http.ErrServerClosed) {
			return errors.Join(err, serveErr)
		}
		return err
	})
	return b, nil
}

// Addr returns the bank's address, as "127.0.0.1:port".
func (b *Bank) Addr() string { return b.addr }

// URL returns the value for binlane's executor.url, with its {id} placeholder.
func (b *Bank) URL() string { return "http://" + b.addr + "/transfers/{id}/execute" }

// CloseForMaintenance refuses new calls with 429 until Reopen. Running calls finish.
func (b *Bank) CloseForMaintenance() { b.setMaintenance(true) }

// Reopen ends the maintenance.
func (b *Bank) Reopen() { b.setMaintenance(false) }

func (b *Bank) setMaintenance(on bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.maintenance = on
}

// Close stops the server, cuts its connections and ends every latency early. It
// does not wait for a blocked Decide. The history stays readable, and further calls
// do nothing.
func (b *Bank) Close() error { return b.close() }
