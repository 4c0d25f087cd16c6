package cdc_test

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestTheExampleRuns(t *testing.T) {
	stacktest.ExampleDatabase(t)
	stacktest.Example(t, Example, `a row of orders is new
a row of orders is paid
`)
}
