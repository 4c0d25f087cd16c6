package transfer_test

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestTheExampleRuns(t *testing.T) {
	stacktest.ExampleDatabase(t)
	stacktest.Example(t, ExampleRule, `transfer 42 moved from "DELAY" to "PREPARATION" with {"amount":"10500.00"}
`)
}
