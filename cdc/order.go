package cdc

import (
	"github.com/binlane/binlane/cdc/internal/catalog"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/internal/platform/gtid"
)

// verifyOrder returns a gap if the open group is new, and yet comes before a change to the
// table's definition that was handled on another server. The catalog is past that change.
func (f *follower) verifyOrder(table statement.Name) (err error) {
	if f.work.old || f.handled.Empty() {
		return nil
	}
	if f.reshapedBy == nil {
		if f.reshapedBy, err = f.handledReshapes(); err != nil {
			return err
		}
	}
	if id, reshaped := f.reshapedBy[table]; reshaped && !f.gtids.Has(id) {
		return f.layoutGap(table, "this server changed %s before transaction %s altered it, which was read or passed over already", Table(table), id)
	}
	return nil
}

// handledReshapes finds, for each table, the last handled transaction ahead that changes its definition.
func (f *follower) handledReshapes() (map[statement.Name]gtid.ID, error) {
	end, err := f.source.current(f.ctx)
	if err != nil {
		return nil, err
	}
	last := map[statement.Name]gtid.ID{}
	var ahead scan
	ahead.onBegin = func() error {
		if ahead.gtids.HasAll(f.handled) {
			return errReachedEnd
		}
		return nil
	}
	ahead.onStatement = func(s *statement.Statement) error {
		effects, _ := catalog.Unknown(f.tables.followed...).Apply(s, f.source.server)
		for _, effect := range effects {
			if effect.Reshapes && f.handled.Has(ahead.group.id) {
				last[effect.Table] = ahead.group.id
			}
		}
		return nil
	}
	return last, f.lookAhead(&ahead, end)
}
