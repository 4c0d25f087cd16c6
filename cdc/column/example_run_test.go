package column_test

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestTheExampleRuns(t *testing.T) {
	stacktest.ExampleDatabase(t)
	stacktest.Example(t, Example, `id: 1
amount: "10500.00"
paid_at: "2026-03-01T15:30:00Z"
`)
}
