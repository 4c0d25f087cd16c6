package connect_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
)

func TestAServerPassesTheProbeDirectlyAndBehindAProxyOfBytes(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		proxy, err := stack.StartProxy(server.Addr())
		if err != nil {
			t.Fatal(err)
		}
		defer proxy.Close()
		for _, address := range []string{server.Addr(), proxy.Addr()} {
			if proxied, err := connect.Probe(t.Context(), "source.dsn", parse(t, "root@tcp("+address+")/")); proxied || err != nil {
				t.Errorf("at %s the probe gave %v, %v", address, proxied, err)
			}
		}
	})
}

func TestTheProbeNamesWhatAPoolingProxyBreaks(t *testing.T) {
	t.Parallel()
	server, pins := stacktest.MySQL(t), stack.UsualPins
	replace := func(pattern, with string) func(string) string {
		return func(query string) string { return regexp.MustCompile(pattern).ReplaceAllString(query, with) }
	}
	for name, c := range map[string]struct {
		options stack.PoolerOptions
		want    string
	}{
		"it pins":                    {stack.PoolerOptions{Pins: pins}, ""},
		"it shares every session":    {stack.PoolerOptions{}, "as behind a pooling proxy"}, // the first sign depends on which session is free
		"it grants every lock":       {stack.PoolerOptions{Pins: pins, Rewrite: replace(`GET_LOCK\([^)]*\)`, "1")}, "two connections hold one named lock"},
		"it ignores wait_timeout":    {stack.PoolerOptions{Pins: pins, Rewrite: replace(`, wait_timeout = \d+`, "")}, "what binlane sets (wait_timeout)"},
		"it ignores the isolation":   {stack.PoolerOptions{Pins: pins, Rewrite: replace(`^SET SESSION TRANSACTION.*`, "DO 0")}, "(transaction_isolation)"},
		"it resets no session":       {stack.PoolerOptions{Pins: pins, KeepsSessions: true}, "outlives the connection"},
		"it pings":                   {stack.PoolerOptions{Pins: pins, PingEvery: 100 * time.Millisecond}, "beyond wait_timeout"},
		"it takes no packets":        {stack.PoolerOptions{Pins: pins, NoPackets: true}, "a packet of several statements is refused"},
		"it runs the first of them":  {stack.PoolerOptions{Pins: pins, Rewrite: replace(`;.*`, "")}, "a packet of several statements is refused"},
		"it goes on after an error":  {stack.PoolerOptions{Pins: pins, Rewrite: replace(`SELECT 18446744073709551615[^;]*;`, "")}, "its first error"},
		"it has no named locks":      {stack.PoolerOptions{Pins: pins, Rewrite: replace(`GET_LOCK`, "mysql.unknown")}, "a named lock is refused"},
		"it reads on another server": {stack.PoolerOptions{Pins: pins, Rewrite: replace(`IS_USED_LOCK\('`, "${0}x")}, "does not see another's"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := stacktest.Pooler(t, server, c.options).Addr()
			proxied, err := connect.Probe(t.Context(), "state.dsn", parse(t, "root@tcp("+address+")/"))
			if c.want == "" {
				if !proxied || err != nil {
					t.Fatalf("the probe gave %v, %v, want a proxy that will do", proxied, err)
				}
				return
			}
			if !errors.Is(err, connect.ErrSession) || connect.Outage(err) {
				t.Fatalf("the probe gave %v, want a lasting refusal", err)
			}
			for _, words := range []string{c.want, address, "point state.dsn at the server itself"} {
				if !strings.Contains(err.Error(), words) {
					t.Errorf("%q is missing from: %v", words, err)
				}
			}
		})
	}
}
