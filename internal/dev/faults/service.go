package faults

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// instanceHeader has the login of the process that calls.
const instanceHeader = "X-Instance"

// record is what the judge needs of a feed's.
type record struct {
	Op      string `json:"op"`
	Version string `json:"version"`
	Before  *order `json:"before"`
	After   *order `json:"after"`
}

func (r record) readable() bool {
	return r.Version != "" && (r.Before != nil || r.After != nil) && (r.Op == "d") == (r.After == nil)
}

// epoch is the first part of the version, or "" if that has only one.
func (r record) epoch() string { return r.Version[:max(0, strings.IndexByte(r.Version, '.'))] }

// change is for a record that has an image.
func (r record) change() change {
	if r.After == nil {
		return change{r.Before.ID, r.Before.Revision, true}
	}
	return change{r.After.ID, r.After.Revision, false}
}

// A reply is what the service does with a call.
type reply int

const (
	accept reply = iota
	refuse
	acceptAndHangUp
)

// delivery is one call to the service.
type delivery struct {
	record
	instance string
	// digest is that of the body and the Idempotency-Key.
	digest [sha256.Size]byte
	// ended is before the answer leaves, and zero while the call runs.
	at, ended time.Time
	accepted  bool
}

// service is the feed's HTTP target. It only keeps its calls, from which the judge works out its rows.
type service struct {
	server *httptest.Server
	decide func(context.Context) reply

	mu sync.Mutex
	// calls are in the order of their arrival.
	calls      []delivery
	unreadable int
}

func slowAndFickle(ctx context.Context) reply {
	pause(ctx, 10*time.Millisecond+rand.N(40*time.Millisecond))
	switch rand.N(100) {
	case 0:
		return refuse
	case 1:
		return acceptAndHangUp
	default:
		return accept
	}
}

func startService(decide func(context.Context) reply) *service {
	s := &service{decide: decide}
	s.server = httptest.NewServer(s)
	return s
}

func (s *service) addr() string { return s.server.Listener.Addr().String() }

func (s *service) close() { s.server.Close() }

func (s *service) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the caller is gone
	}
	number, readable := s.begin(request.Header, body)
	if !readable {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	decided := s.decide(request.Context())
	s.mu.Lock()
	s.calls[number].ended, s.calls[number].accepted = time.Now(), decided != refuse
	s.mu.Unlock()
	switch decided {
	case accept:
		w.WriteHeader(http.StatusNoContent)
	case refuse:
		w.WriteHeader(http.StatusServiceUnavailable)
	case acceptAndHangUp:
		panic(http.ErrAbortHandler)
	}
}

func (s *service) begin(header http.Header, body []byte) (number int, readable bool) {
	d := delivery{instance: header.Get(instanceHeader), digest: sha256.Sum256(append([]byte(header.Get("Idempotency-Key")), body...))}
	err := json.Unmarshal(body, &d.record)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || !d.readable() {
		s.unreadable++
		return 0, false
	}
	d.at = time.Now()
	s.calls = append(s.calls, d)
	return len(s.calls) - 1, true
}

func (s *service) deliveries() (calls []delivery, unreadable int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls), s.unreadable
}
