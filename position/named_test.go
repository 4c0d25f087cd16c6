package position_test

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/position"
)

func TestCheckName(t *testing.T) {
	for name, valid := range map[string]bool{
		"before-deploy_1.2": true, "2026-03-01": true, "점검전": true, strings.Repeat("𠀀", 64): true,
		"": false, "now": false, "Earliest": false, "-x": false, "a b": false, "a\n": false, "a\xff": false,
		"binlog.000007:4": false, "2026-03-01T15:30:00Z": false, strings.Repeat("a", 65): false,
	} {
		if err := position.CheckName(name); (err == nil) != valid {
			t.Errorf("%q: got %v, want valid to be %t", name, err, valid)
		}
	}
}

func TestNamedCheckpoints(t *testing.T) {
	ctx, db := t.Context(), stateSchema(t)
	store := created(t, db)
	longest := strings.Repeat("𠀀", 64)
	for offset, name := range []string{"b", longest, "a", "A", "b"} {
		must(t, store.SaveNamed(ctx, name, checkpointAt(uint64(offset))))
	}
	if store.SaveNamed(ctx, "now", checkpointAt(9)) == nil {
		t.Error("a checkpoint was saved as now")
	}
	must(t, position.NewStore(db, "other").SaveNamed(ctx, "theirs", checkpointAt(9)))

	all, err := store.List(ctx)
	must(t, err)
	var listed []string
	for _, named := range all {
		loaded, err := store.LoadNamed(ctx, named.Name)
		must(t, err)
		equal(t, "checkpoint "+named.Name, loaded, named.Checkpoint)
		listed = append(listed, named.Name+" "+loaded.Position.String())
	}
	equal(t, "list", listed, []string{longest + " binlog.000001:1", "a binlog.000001:2", "A binlog.000001:3", "b binlog.000001:4"})
	_, err = store.LoadNamed(ctx, "theirs")
	wantError(t, "another reader's name", err, position.ErrNotFound)
	wantLive(t, store, 4, nil)
}
