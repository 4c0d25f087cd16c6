package route

import (
	"io"
	"strings"
	"testing"
)

func TestAPanicIsAnErrorWithItsPlaceAndWithoutItsValue(t *testing.T) {
	err := Contain(func() error { panic("s3cret") })
	if err == nil || !strings.Contains(err.Error(), "contain_test.go:10") || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v", err)
	}
	if err := Contain(func() error { return io.EOF }); err != io.EOF { //nolint:errorlint // it must come back as it is
		t.Errorf("got %v", err)
	}
}
