package check_test

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/report/check"
)

func TestALookupThatNeverSettlesIsAdviceAndAMissingDestinationIsWrong(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "("+usualColumns+")")
	f.NeverSettles, f.Table.Destination, f.Table.User = true, "bank", "nobody"
	found := f.check()
	found.want("executor", check.Advice, "settle_after")
	found.want("columns", check.Wrong, "source.columns.destination", `"bank"`)
}
