package stacktest

import (
	"fmt"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
)

// ClosedAddress returns a loopback address that this process has reserved, and where nothing listens.
func ClosedAddress(t testing.TB) string {
	t.Helper()
	port, err := stack.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("127.0.0.1:", port)
}
