package stacktest

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
)

// Authority makes a certificate authority in a folder of its own, which lasts as long as the test.
func Authority(t testing.TB, name string) stack.Certificate {
	t.Helper()
	authority, err := stack.NewAuthority(t.TempDir(), name)
	if err != nil {
		t.Fatal(err)
	}
	return authority
}

// Issue has the authority sign a certificate.
func Issue(t testing.TB, authority stack.Certificate, subject stack.Subject) stack.Certificate {
	t.Helper()
	issued, err := authority.Issue(subject)
	if err != nil {
		t.Fatal(err)
	}
	return issued
}
