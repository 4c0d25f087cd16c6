package position_test

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestTheExampleRuns(t *testing.T) {
	stacktest.ExampleDatabase(t)
	stacktest.Example(t, Example, `the second instance goes on from binlog.000001:1500
the first can no longer save
`)
}
