package source

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Misfits are the reasons why Open refuses a configuration. Open gives only the first.
type Misfits struct {
	// Statuses is empty, and Key nil, also if their column is at fault.
	Columns, Statuses []error
	Key               error
	// KeyOrder is the id columns, in the order of their index if they have one.
	KeyOrder []string
}

// MisfitsOf binds a configuration to the table as Open does, but goes on after a failure. It leaves the engine aside.
func MisfitsOf(ctx context.Context, v *dbserver.Survey, config Config) (m Misfits) {
	t := &Table{db: v.Server.DB, config: config, name: v.Name, equal: map[[2]string]bool{}}
	s := &shape{statuses: map[Status][]string{}}
	add := func(list *[]error, err error) {
		if err != nil && !slices.ContainsFunc(*list, func(known error) bool { return known.Error() == err.Error() }) {
			*list = append(*list, err)
		}
	}
	find := func(key string, names ...string) {
		for _, name := range names {
			if _, err := t.findColumn(v.Layout, name, nil); err != nil && name != "" {
				add(&m.Columns, fmt.Errorf("%s: %w", key, err))
			}
		}
	}
	add(&m.Columns, t.bindColumns(s, v.Layout))
	find("source.columns.id", config.ID...)
	find("source.columns.user", config.User)
	find("source.columns.status", config.Status)
	find("source.columns.destination", config.Destination)
	find("source.columns.version", config.Version)
	find("source.fields", config.Fields...)
	find("schedule.due", config.Due)
	add(&m.Columns, t.bindWhere(ctx, s, v.Layout))
	add(&m.Columns, t.bindSet(ctx, s, v.Layout))
	m.Columns = append(m.Columns, s.unusableTargets()...)

	m.KeyOrder = config.ID
	if !slices.Contains(s.id.columns, nil) {
		var indexes []index
		indexes, m.Key = t.readIndexes(ctx, v.Server.Dialect(), v.Layout)
		if m.Key == nil {
			_, m.Key = t.bindKey(ctx, s, indexes)
			m.KeyOrder = columnNames(s.id.indexed)
		}
	}
	if s.status != nil && s.status.Check() == nil {
		for _, status := range slices.Sorted(maps.Keys(config.Statuses)) {
			for _, written := range config.Statuses[status] {
				add(&m.Statuses, t.bindStatus(ctx, s, status, written))
			}
		}
	}
	return m
}
