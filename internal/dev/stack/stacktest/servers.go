// Package stacktest gives tests real servers, and the helpers that go with them.
//
// Invariants:
//
//   - A server that cannot be started fails the test. Only -short skips, and it skips
//     every test that asks for a server: see [SkipIfShort].
//   - A shared server serves every test of the binary, so a test keeps to its own
//     [Name] or [Schema], and never stops the server, resets its binlog or
//     changes its global settings. One that must do so takes its own.
//   - Every server is light: see [stack.MySQLOptions] and [stack.StartLightKafka].
//   - Every wait has a deadline, and fails naming what it waited for.
package stacktest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/binlane/binlane/internal/dev/stack"
)

var (
	sharedMySQL = shareEachMySQL()
	sharedKafka = share(stack.StartLightKafka)

	// started holds the shared servers that Main has to close.
	started struct {
		sync.Mutex
		servers []io.Closer
	}
)

// share returns a function that starts a server at its first call. A failure
// is remembered too, so that each later test fails at once.
func share[S io.Closer](start func(context.Context) (S, error)) func() (S, error) {
	return sync.OnceValues(func() (S, error) {
		server, err := start(context.Background())
		if err == nil {
			started.Lock()
			defer started.Unlock()
			started.servers = append(started.servers, server)
		}
		return server, err
	})
}

type mysqlKind struct {
	version string
	gtid    bool
}

func shareEachMySQL() map[mysqlKind]func() (*stack.MySQL, error) {
	servers := map[mysqlKind]func() (*stack.MySQL, error){}
	for _, version := range stack.Versions {
		for _, gtid := range []bool{false, true} {
			servers[mysqlKind{version, gtid}] = share(func(ctx context.Context) (*stack.MySQL, error) {
				return stack.StartMySQL(ctx, stack.MySQLOptions{Version: version, GTID: gtid, Light: true, Flags: []string{"--max-connections=1000"}})
			})
		}
	}
	for _, version := range []string{stack.MariaDB, stack.MariaDB11} {
		servers[mysqlKind{version, false}] = servers[mysqlKind{version, true}]
	}
	return servers
}

// Main is the body of a TestMain. It runs the tests, closes the shared servers,
// fails if a goroutine is left, and exits.
func Main(m *testing.M) {
	status := m.Run()
	err := closeShared()
	if status == 0 && err == nil {
		err = goleak.Find() // a failed test often leaks, which would only bury its message
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "stacktest:", err)
		status = 1
	}
	os.Exit(status)
}

func closeShared() error {
	started.Lock()
	defer started.Unlock()
	var err error
	for _, server := range started.servers {
		err = errors.Join(err, server.Close())
	}
	return err
}

// MySQL returns the shared MySQL 8.4 without GTIDs. A shared server allows 1,000 connections.
func MySQL(t testing.TB) *stack.MySQL {
	t.Helper()
	return SharedMySQL(t, "8.4", false)
}

// SharedMySQL returns the shared server of one of [stack.Versions]. MariaDB always has GTIDs.
func SharedMySQL(t testing.TB, version string, gtid bool) *stack.MySQL {
	t.Helper()
	return borrow(t, sharedMySQL[mysqlKind{version, gtid}])
}

// EachVersion runs test side by side for each of [stack.Versions], in a subtest of that name. To save time it leaves
// out [stack.MariaDB11], unless also names that, or the variable BINLANE_TEST_ALL_VERSIONS is set.
func EachVersion(t *testing.T, test func(t *testing.T, version string), also ...string) {
	for _, version := range stack.Versions {
		if version == stack.MariaDB11 && !slices.Contains(also, version) && os.Getenv("BINLANE_TEST_ALL_VERSIONS") == "" {
			continue
		}
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

// EachServer is [EachVersion] on the shared servers without GTIDs.
func EachServer(t *testing.T, test func(*testing.T, *stack.MySQL), also ...string) {
	EachVersion(t, func(t *testing.T, version string) { test(t, SharedMySQL(t, version, false)) }, also...)
}

// MySQLWithGTIDs returns a second shared server, like [MySQL] but with GTIDs on.
func MySQLWithGTIDs(t testing.TB) *stack.MySQL {
	t.Helper()
	return SharedMySQL(t, "8.4", true)
}

// Kafka returns the shared Apache Kafka.
func Kafka(t testing.TB) *stack.Kafka {
	t.Helper()
	return borrow(t, sharedKafka)
}

// OwnMySQL starts a server for this test alone, and closes it at cleanup.
func OwnMySQL(t testing.TB, options stack.MySQLOptions) *stack.MySQL {
	t.Helper()
	SkipIfShort(t)
	options.Light = true
	server, err := stack.StartMySQL(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	closeAtCleanup(t, server)
	return server
}

// OwnKafka starts an Apache Kafka for this test alone, and closes it at cleanup.
func OwnKafka(t testing.TB) *stack.Kafka {
	t.Helper()
	SkipIfShort(t)
	server, err := stack.StartLightKafka(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	closeAtCleanup(t, server)
	return server
}

// OwnSSH starts an OpenSSH server for this test alone, and closes it at cleanup.
func OwnSSH(t testing.TB, denied ...string) *stack.SSH {
	t.Helper()
	SkipIfShort(t)
	server, err := stack.StartSSH(t.Context(), denied...)
	if err != nil {
		t.Fatal(err)
	}
	closeAtCleanup(t, server)
	return server
}

func borrow[S io.Closer](t testing.TB, shared func() (S, error)) S {
	t.Helper()
	SkipIfShort(t)
	server, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	return server
}

func closeAtCleanup(t testing.TB, closer io.Closer) {
	t.Cleanup(func() {
		if err := closer.Close(); err != nil {
			t.Errorf("close %T: %v", closer, err)
		}
	})
}
