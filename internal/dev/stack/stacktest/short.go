package stacktest

import "testing"

// SkipIfShort leaves a test out of -short, which needs nothing but Go. Asking this package for a server
// calls it, so a test does so itself only if it installs, builds or starts a program in another way.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a server or another program, which -short leaves out")
	}
}
