package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/internal/report/trace"
	"github.com/binlane/binlane/transfer"
)

const (
	// The page shares its process's connections and cores with payments. So searches take turns, and a status is shared for a while.
	mostSearches = 2
	queuedFor    = 2 * time.Second
	sharedFor    = time.Second
	reportTime   = 10 * time.Second
)

// Reports are what the page shows.
type Reports interface {
	Status(ctx context.Context) (status.Report, error)
	History(ctx context.Context) (status.History, error)
	// Trace and User ask report, and not Status, so that they share the page's.
	Trace(ctx context.Context, id string, report func(context.Context) (status.Report, error)) (*trace.Trace, error)
	User(ctx context.Context, id string, report func(context.Context) (status.Report, error)) (*trace.User, error)
	Search(ctx context.Context, id string) (*trace.Matches, error)
}

func addReports(routes *http.ServeMux, reports Reports) {
	report := share(reports.Status)
	routes.HandleFunc("GET /api/status", func(w http.ResponseWriter, _ *http.Request) { reply(w, report) })
	history := share(reports.History)
	routes.HandleFunc("GET /api/history", func(w http.ResponseWriter, _ *http.Request) { reply(w, history) })

	turns := make(chan struct{}, mostSearches)
	shared := func(context.Context) (status.Report, error) { return report() }
	routes.Handle("GET /api/search", search(turns, reports.Search))
	routes.Handle("GET /api/user", search(turns, func(ctx context.Context, id string) (*trace.User, error) {
		return reports.User(ctx, id, shared)
	}))
	routes.Handle("GET /api/trace", search(turns, func(ctx context.Context, id string) (*trace.Trace, error) {
		return reports.Trace(ctx, id, shared)
	}))
}

// share makes one reading serve all who ask while it is made, and for a moment after.
func share[T any](read func(context.Context) (T, error)) func() (T, error) {
	var (
		mu     sync.Mutex
		value  T
		err    error
		readAt time.Time
	)
	return func() (T, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(readAt) >= sharedFor {
			ctx, cancel := context.WithTimeout(context.Background(), reportTime)
			defer cancel()
			value, err = read(ctx)
			readAt = time.Now()
		}
		return value, err
	}
}

func search[T any](turns chan struct{}, find func(context.Context, string) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil || len(query["id"]) != 1 || len(query.Get("id")) > transfer.MaxIDBytes {
			refuse(w, http.StatusBadRequest, fmt.Errorf("give one id of at most %d bytes, URL-encoded, as in %s?id=42", transfer.MaxIDBytes, r.URL.Path))
			return
		}
		select {
		case turns <- struct{}{}:
		case <-time.After(queuedFor):
			w.Header().Set("Retry-After", "1")
			refuse(w, http.StatusTooManyRequests, errors.New("too many searches are running: try again"))
			return
		case <-r.Context().Done():
			return
		}
		reply(w, func() (T, error) {
			defer func() { <-turns }()
			// A client that hangs up keeps its turn, since its query would go on in the server.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), reportTime)
			defer cancel()
			found, err := find(ctx, query.Get("id"))
			if errors.Is(err, context.DeadlineExceeded) {
				err = fmt.Errorf("the databases did not answer within %s: binlane status says which is slow", reportTime)
			}
			return found, err
		})
	}
}

func reply[T any](w http.ResponseWriter, read func() (T, error)) {
	if value, err := read(); err != nil {
		refuse(w, http.StatusServiceUnavailable, err)
	} else {
		send(w, http.StatusOK, value)
	}
}

func refuse(w http.ResponseWriter, code int, err error) {
	send(w, code, map[string]string{"error": err.Error()})
}

func send[T any](w http.ResponseWriter, code int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(value) // fails only if the client has gone
}
