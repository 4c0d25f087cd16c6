package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/source"
)

// checkSpelling is for a status column of text. It can hold any status, so a misspelled one
// is refused by nothing and never matches. That no row has a status proves little, since rows
// pass through most of them quickly.
func (r *run) checkSpelling(ctx context.Context, status *column.Column) {
	const check = "statuses"
	seen, _ := r.table.Statuses(ctx, status) // without a sample there is only less to say
	for _, written := range slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(r.Table.Statuses))...))) {
		alike := slices.IndexFunc(seen, func(value string) bool { return bare(value) == bare(written) })
		if alike < 0 || slices.Contains(seen, written) {
			continue
		}
		if count, err := source.CountInStatus(ctx, r.table, status, []string{written}, source.Where{}, 1); err == nil && count == 0 {
			r.add(Finding{
				Check: check, Result: Advice, Found: fmt.Sprintf("no row is in %q, but some are in %q, which to MySQL is another status", written, seen[alike]),
				Needed: "each status as the application spells it", Fix: "correct the configuration, if the two are meant to be one",
			})
			return
		}
	}
	found := "column " + status.Name + " can hold each configured status"
	if len(seen) > 0 {
		found += "; the values seen are " + strings.Join(seen, ", ")
	}
	r.ok(check, found)
}

// bare keeps only letters and digits, in one case and width.
func bare(status string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(norm.NFKC.String(status)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
}
