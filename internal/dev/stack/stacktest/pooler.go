package stacktest

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
)

// Pooler starts a pooling proxy before a server, and closes it at cleanup.
func Pooler(t testing.TB, server *stack.MySQL, options stack.PoolerOptions) *stack.Pooler {
	t.Helper()
	pooler, err := stack.StartPooler(server.Addr(), options)
	if err != nil {
		t.Fatal(err)
	}
	closeAtCleanup(t, pooler)
	return pooler
}
