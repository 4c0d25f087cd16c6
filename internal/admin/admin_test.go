package admin_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/binlane/binlane/internal/admin"
	"github.com/binlane/binlane/internal/health"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, address string, board *health.Board) *admin.Server {
	t.Helper()
	server, err := admin.Start(address, board)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func TestReadinessFollowsTheBoardAndLivenessDoesNot(t *testing.T) {
	board := health.NewBoard(zerolog.Nop())
	server := start(t, "127.0.0.1:0", board)
	get := func(path, want string) {
		t.Helper()
		response, err := http.Get("http://" + server.Addr() + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if got := fmt.Sprintf("%d %s", response.StatusCode, body); err != nil || got != want {
			t.Errorf("%s: got %q, %v, want %q", path, got, err, want)
		}
		if kind := response.Header.Get("Content-Type"); !strings.HasPrefix(kind, "text/plain") {
			t.Errorf("%s is served as %s", path, kind)
		}
	}
	get("/readyz", "200 ready\n")
	board.Report("relay", errors.New("<html> a gap"))
	board.Pending("consumer", "joining")
	get("/readyz", "503 consumer: joining\nrelay: <html> a gap\n")
	get("/healthz", "200 ok\n")
	get("/other", "404 404 page not found\n")
}

func TestAnAddressIsTakenUntilClose(t *testing.T) {
	board := health.NewBoard(zerolog.Nop())
	server := start(t, "127.0.0.1:0", board)
	if _, err := admin.Start(server.Addr(), board); err == nil || !strings.Contains(err.Error(), "admin.listen") {
		t.Errorf("got %v, want the key to change", err)
	}
	for range 20 {
		server.Close()
		server = start(t, server.Addr(), board)
	}
}
