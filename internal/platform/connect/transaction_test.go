package connect_test

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
)

func TestARollbackEndsThoughTheNetworkIsSilent(t *testing.T) {
	t.Parallel()
	proxy, err := stack.StartProxy(stacktest.MySQL(t).Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()
	tx, err := pools(t, parse(t, "root@tcp("+proxy.Addr()+")/"))["source"].BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	proxy.Stall()
	ended := make(chan error, 1)
	go func() { ended <- tx.Rollback() }()
	stacktest.Eventually(t, "the rollback to end", func() bool { return len(ended) > 0 })
	if err := <-ended; !connect.Outage(err) {
		t.Errorf("got %v, want an outage", err)
	}
}
