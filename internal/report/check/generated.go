package check

import (
	"slices"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// checkGenerated has a finding only if one of the columns that binlane reads from updates is never in them.
func (r *report) checkGenerated(table *dbserver.Survey, read []*column.Column, fix string) {
	i := slices.IndexFunc(read, func(c *column.Column) bool { return slices.Contains(table.Unlogged, c.Name) })
	if i < 0 {
		return
	}
	r.judge("generated_columns", Wrong, dbserver.Condition{
		Found:  "column " + read[i].Name + " is generated, and this MariaDB logs updates without such columns",
		Needed: "a column that is logged, or each update is a gap", Remedy: dbserver.Remedy{Steps: fix},
	})
}
