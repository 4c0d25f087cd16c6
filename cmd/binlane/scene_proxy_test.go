package main

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
)

func newProxy(t *testing.T, target string) *stack.Proxy {
	t.Helper()
	p, err := stack.StartProxy(target)
	must(t, err)
	t.Cleanup(func() { _ = p.Close() })
	return p
}
