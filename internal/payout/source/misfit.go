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
}

// MisfitsOf binds a configuration to the table as Open does, but goes on after a failure. It leaves the engine aside.
func MisfitsOf(ctx context.Context, v *dbserver.Survey, config Config) (m Misfits) {
	t := &Table{db: v.Server.DB, config: config, name: v.Name, equal: map[[2]string]bool{}}
	s := &shape{statuses: map[Status]string{}}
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
	find("source.columns.user", config.User)
	find("source.columns.status", config.Status)
	find("source.columns.destination", config.Destination)
	find("source.columns.version", config.Version)
	find("source.fields", config.Fields...)
	find("schedule.due", config.Due)
	add(&m.Columns, t.bindWhere(ctx, s, v.Layout))

	if s.id != nil {
		_, m.Key = t.idIndex(ctx, v.Server.Dialect(), s.id)
	}
	if s.status != nil && s.status.Check() == nil {
		add(&m.Statuses, t.bindStatuses(ctx, s))
		for _, status := range slices.Sorted(maps.Keys(config.Statuses)) {
			t.config.Statuses = map[Status]string{status: config.Statuses[status]}
			add(&m.Statuses, t.bindStatuses(ctx, s))
		}
	}
	return m
}
