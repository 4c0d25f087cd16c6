package target

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/position"
)

var errFeedBehind = errors.New("the feed's table was altered, and the target goes on once the feed has read that far")

// Origin is the feed's table as it is now, which a copy must fit. Records tell neither its types nor its keys.
type Origin struct {
	Fields []Field
	// unique has the keys that tell its rows apart, with the names of fields. The feed's own comes first.
	unique [][]KeyPart
	// behind means that the feed has yet to read DDL that renamed, added or dropped a column.
	behind bool
}

// Field is one member of the records' rows.
type Field struct {
	Name   string
	Column column.Column
	// aliases are the other names that its column has or had, the latest first, unless another field has them.
	aliases []string
	// former are all that it had.
	former []string
}

// KeyPart is one column of a unique key.
type KeyPart struct {
	// Name is "" for an expression.
	Name string
	// Prefix is how much of a value counts, or 0 for all of it.
	Prefix int
}

// UniqueKeys returns a table's by their names, also those that are invisible or hashed.
func UniqueKeys(ctx context.Context, q dbserver.Querier, of cdc.Table) (map[string][]KeyPart, error) {
	keys := map[string][]KeyPart{}
	add := func(rows *sql.Rows) error {
		var index string
		var part KeyPart
		err := rows.Scan(&index, &part.Name, &part.Prefix)
		keys[index] = append(keys[index], part)
		return err
	}
	err := dbserver.Each(ctx, q, add, "SELECT INDEX_NAME, COALESCE(COLUMN_NAME, ''), COALESCE(SUB_PART, 0) FROM information_schema.STATISTICS "+
		"WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND NON_UNIQUE = 0 ORDER BY SEQ_IN_INDEX", of.Schema, of.Name)
	return keys, err
}

// OriginReader asks the source for the feed's table, and the state for the names that its columns had. It is safe for concurrent use.
type OriginReader struct {
	config   feed.Config
	table    *table.Table
	state    *sql.DB
	pipeline string

	mu sync.Mutex
	// known was read from layout.
	known   *Origin
	layout  *column.Layout
	askedAt time.Time
}

// NewOriginReader takes nil for a state that cannot be read.
func NewOriginReader(config feed.Config, source, state *sql.DB, pipeline string) *OriginReader {
	return &OriginReader{config: config, table: table.New(source, config.Table.Schema, config.Table.Name), state: state, pipeline: pipeline}
}

// recent keeps to the last answer while there is no other, so that an outage of the source stops no copy.
func (r *OriginReader) recent(ctx context.Context) (*Origin, error) {
	r.mu.Lock()
	known, due := r.known, time.Since(r.askedAt) > watchEvery
	r.mu.Unlock()
	if known != nil && !due {
		return known, nil
	}
	now, err := r.Read(ctx)
	if err != nil && known != nil {
		return known, nil
	}
	return now, err
}

// Read returns the same Origin for as long as nothing in it changes.
func (r *OriginReader) Read(ctx context.Context) (*Origin, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() { r.askedAt = time.Now() }()
	if r.known != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, sourceTimeout)
		defer cancel()
	}
	o, err := r.read(ctx)
	if err != nil && !errors.Is(err, errFeedBehind) {
		// Its cause is left out of the chain, where it would pass for the copy's.
		return nil, fmt.Errorf("the feed's table cannot be compared with it: %s", err.Error())
	}
	return o, err
}

func (r *OriginReader) read(ctx context.Context) (*Origin, error) {
	tx, err := r.table.Begin(ctx, sql.LevelDefault)
	if err != nil {
		return nil, err
	}
	defer tx.Release()
	if r.layout == tx.Layout && !r.known.behind {
		return r.known, nil
	}
	keys, err := UniqueKeys(ctx, tx, r.config.Table)
	if err != nil {
		return nil, err
	}
	tx.Release()
	logged, former, err := r.logged(ctx)
	if err != nil {
		return nil, err
	}
	behind := logged != nil && !slices.EqualFunc(logged.Columns, tx.Layout.Columns, func(x, y column.Column) bool { return x.Name == y.Name })
	o, err := newOrigin(r.config, tx.Layout, tx.RowKey, keys, former)
	if err != nil && behind {
		return nil, fmt.Errorf("%w (%w)", errFeedBehind, err)
	}
	if err != nil {
		return nil, err
	}
	o.behind = behind
	if !reflect.DeepEqual(o, r.known) {
		r.known = o
	}
	r.layout = tx.Layout
	return r.known, nil
}

// logged returns the table as it is at the feed's saved position.
func (r *OriginReader) logged(ctx context.Context) (*column.Layout, map[string][]string, error) {
	if r.state == nil {
		return nil, nil, nil
	}
	stored, err := route.Load(ctx, r.state, r.pipeline, r.config.Name)
	if errors.Is(err, position.ErrNotFound) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	return cdc.LayoutAt(stored.Checkpoint, r.config.Table)
}

func newOrigin(config feed.Config, layout *column.Layout, rowKey dbserver.RowKey, keys map[string][]KeyPart, former map[string][]string) (*Origin, error) {
	configured := asConfigured(config, layout, former)
	usage, err := config.Usage(configured, rowKey)
	if err != nil {
		return nil, err
	}
	o := &Origin{}
	fieldOf := map[string]string{}
	for _, f := range usage.Fields {
		i, _ := configured.Find(f.Column.Name)
		c := layout.Columns[i]
		field := Field{Name: f.Name, Column: c, former: former[c.Name]}
		for _, name := range slices.Backward(append(slices.Clone(field.former), c.Name)) {
			if !slices.ContainsFunc(usage.Fields, func(other feed.Field) bool { return strings.EqualFold(other.Name, name) }) {
				field.aliases = append(field.aliases, name)
			}
		}
		o.Fields = append(o.Fields, field)
		fieldOf[strings.ToLower(f.Column.Name)], fieldOf[strings.ToLower(c.Name)] = f.Name, f.Name
	}
	all := make([][]KeyPart, 1)
	for _, part := range rowKey.Parts {
		all[0] = append(all[0], KeyPart{layout.Columns[part.Column].Name, part.Prefix})
	}
	if all[0] == nil { // only the configuration knows what tells the rows apart
		for _, name := range config.Key {
			all[0] = append(all[0], KeyPart{Name: name})
		}
	}
	for _, index := range slices.Sorted(maps.Keys(keys)) {
		all = append(all, keys[index])
	}
	for _, key := range all {
		key = slices.Clone(key)
		for n := range key {
			key[n].Name = fieldOf[strings.ToLower(key[n].Name)]
		}
		if len(key) > 0 && !slices.ContainsFunc(key, func(part KeyPart) bool { return part.Name == "" }) {
			o.unique = append(o.unique, key)
		}
	}
	return o, nil
}

// asConfigured gives each column that was renamed the name that the configuration still has for it, as the feed's records do.
func asConfigured(config feed.Config, layout *column.Layout, former map[string][]string) *column.Layout {
	named := *layout
	named.Columns = slices.Clone(layout.Columns)
	for _, name := range slices.Concat(config.Columns, config.Key, config.WhenChanged, slices.Sorted(maps.Keys(config.Rename))) {
		i := slices.IndexFunc(layout.Columns, func(c column.Column) bool { return hasName(former[c.Name], name) })
		if _, found := layout.Find(name); !found && i >= 0 {
			named.Columns[i].Name = name
		}
	}
	return &named
}
