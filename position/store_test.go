package position_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
)

var (
	purged = position.Gap{Cause: "purged", Detail: "the file is gone"}
	lost   = position.Gap{Cause: "topic", Detail: "records expired"}
)

// created returns a new reader's store, with its checkpoint at offset 4.
func created(t *testing.T, db *sql.DB) *position.Store {
	t.Helper()
	store := position.NewStore(db, stacktest.Name(t))
	must(t, store.Create(t.Context(), checkpointAt(4), nil))
	return store
}

func take(t *testing.T, store *position.Store) uint64 {
	t.Helper()
	live, err := store.Take(t.Context())
	must(t, err)
	return live.Fence
}

func wantLive(t *testing.T, store *position.Store, offset uint64, gap *position.Gap) position.Live {
	t.Helper()
	live, err := store.Load(t.Context())
	must(t, err)
	equal(t, "checkpoint", live.Checkpoint, checkpointAt(offset))
	equal(t, "gap", live.Gap, gap)
	peeked, err := store.Peek(t.Context())
	must(t, err)
	equal(t, "the layouts that Peek reads", len(peeked.Checkpoint.Layouts), 0)
	peeked.Checkpoint.Layouts = live.Checkpoint.Layouts
	equal(t, "the rest that Peek reads", peeked, live)
	return live
}

func TestStore(t *testing.T) {
	db := stateSchema(t)
	for name, test := range map[string]func(*testing.T, *sql.DB){
		"nothing works before Create":         testBeforeCreate,
		"a checkpoint comes back whole":       testRoundTrip,
		"layouts are kept apart":              testLayoutsApart,
		"a fenced write keeps the layouts":    testFencedLayouts,
		"Create never overwrites":             testCreateOnce,
		"readers are apart":                   testReadersAreApart,
		"Take deposes":                        testTakeDeposes,
		"no two takers share a fence":         testConcurrentTakers,
		"Replace deposes":                     testReplaceDeposes,
		"a gap stops every Save":              testGapStopsSave,
		"a sweep clears only the gaps it saw": testSweepClearsWhatItSaw,
		"any detail can be recorded":          testAnyDetail,
		"other formats are refused":           testOtherFormats,
	} {
		t.Run(name, func(t *testing.T) { test(t, db) })
	}
}

func testBeforeCreate(t *testing.T, db *sql.DB) {
	ctx, store := t.Context(), position.NewStore(db, stacktest.Name(t))
	wantError(t, "Save", store.Save(ctx, 0, checkpointAt(9)), position.ErrFenced)
	wantError(t, "Replace", store.Replace(ctx, 0, checkpointAt(9), nil), position.ErrFenced)
	wantError(t, "ReportGap", store.ReportGap(ctx, lost), position.ErrNotFound)
	_, err := store.Take(ctx)
	wantError(t, "Take", err, position.ErrNotFound)
	_, err = store.Load(ctx)
	wantError(t, "Load", err, position.ErrNotFound)
}

func testRoundTrip(t *testing.T, db *sql.DB) {
	store := created(t, db)
	whole := position.Checkpoint{
		Position: position.Position{Server: "a", File: "binlog.000002", Offset: 1<<63 + 1, FileCreated: 1772379000, GTIDs: "a:1-5"},
		Prepared: &position.Position{Server: "a", File: "binlog.000001", Offset: 9},
		Layouts:  []byte(`{"labels":["대기","'\\"]}`),
		Note:     []byte(`{"after":"대기"}`),
	}
	must(t, store.Save(t.Context(), take(t, store), whole))
	live, err := store.Load(t.Context())
	must(t, err)
	equal(t, "checkpoint", live.Checkpoint, whole)
	equal(t, "SavedAt is about now", time.Since(live.SavedAt).Abs() < 10*time.Minute, true)
}

func withLayouts(offset uint64, layouts string) position.Checkpoint {
	checkpoint := checkpointAt(offset)
	if layouts != "" {
		checkpoint.Layouts = []byte(layouts)
	}
	return checkpoint
}

func wantCheckpoint(t *testing.T, store *position.Store, what string, want position.Checkpoint) {
	t.Helper()
	live, err := store.Load(t.Context())
	must(t, err)
	equal(t, "the checkpoint after "+what, live.Checkpoint, want)
}

func testLayoutsApart(t *testing.T, db *sql.DB) {
	ctx, reader := t.Context(), stacktest.Name(t)
	store, first := position.NewStore(db, reader), withLayouts(4, `["first"]`)
	must(t, store.Create(ctx, first, nil))
	must(t, store.SaveNamed(ctx, "first", first))
	wantCheckpoint(t, store, "Create", first)
	for offset, layouts := range []string{`["first"]`, `["second"]`, "", `["first"]`} {
		must(t, store.Save(ctx, 0, withLayouts(uint64(offset), layouts)))
		wantCheckpoint(t, store, "Save", withLayouts(uint64(offset), layouts))
	}
	must(t, store.Replace(ctx, 0, withLayouts(9, `["third"]`), nil))
	wantCheckpoint(t, store, "Replace", withLayouts(9, `["third"]`))

	named, err := store.LoadNamed(ctx, "first")
	must(t, err)
	equal(t, "the named checkpoint", named, first)
	var logged string
	must(t, db.QueryRowContext(ctx, "SELECT checkpoint FROM "+position.LiveTable+" WHERE reader = ?", reader).Scan(&logged))
	equal(t, "the row that each save logs has the layouts", strings.Contains(logged, "third"), false)

	// While they stay the same, a save does not need their row.
	holder, err := db.BeginTx(ctx, nil)
	must(t, err)
	defer func() { _ = holder.Rollback() }()
	stacktest.Exec(t, holder, "SELECT 1 FROM checkpoint_layouts WHERE reader = ? FOR UPDATE", reader)
	must(t, store.Save(ctx, 1, withLayouts(10, `["third"]`)))
	must(t, holder.Commit())
}

func testFencedLayouts(t *testing.T, db *sql.DB) {
	ctx, store, kept := t.Context(), created(t, db), withLayouts(9, `["kept"]`)
	must(t, store.Replace(ctx, 0, kept, nil))
	for _, late := range []position.Checkpoint{withLayouts(99, `["kept"]`), withLayouts(99, `["late"]`)} {
		wantError(t, "Save", store.Save(ctx, 0, late), position.ErrFenced)
		wantError(t, "Replace", store.Replace(ctx, 0, late, nil), position.ErrFenced)
		equal(t, "a second Create fails", store.Create(ctx, late, nil) != nil, true)
		wantCheckpoint(t, store, "refused writes", kept)
	}
}

func testCreateOnce(t *testing.T, db *sql.DB) {
	store := position.NewStore(db, stacktest.Name(t))
	must(t, store.Create(t.Context(), checkpointAt(4), &purged))
	equal(t, "a second Create fails", store.Create(t.Context(), checkpointAt(9), nil) != nil, true)
	wantLive(t, store, 4, &purged)
}

func testReadersAreApart(t *testing.T, db *sql.DB) {
	ctx, store, other := t.Context(), created(t, db), created(t, db)
	must(t, store.Save(ctx, 0, checkpointAt(9)))
	must(t, store.Replace(ctx, 0, checkpointAt(10), nil))
	take(t, other)
	must(t, other.ReportGap(ctx, lost))
	equal(t, "fence", wantLive(t, store, 10, nil).Fence, 1)
	wantLive(t, other, 4, &lost)
}

func testTakeDeposes(t *testing.T, db *sql.DB) {
	ctx, store := t.Context(), created(t, db)
	former := take(t, store)
	must(t, store.Save(ctx, former, checkpointAt(9)))
	live, err := store.Take(ctx)
	must(t, err)
	equal(t, "the checkpoint taken", live.Checkpoint, checkpointAt(9))

	wantError(t, "the former holder's Save", store.Save(ctx, former, checkpointAt(99)), position.ErrFenced)
	wantError(t, "its Replace", store.Replace(ctx, former, checkpointAt(99), &purged), position.ErrFenced)
	wantLive(t, store, 9, nil)
	must(t, store.Save(ctx, live.Fence, checkpointAt(10)))
	wantLive(t, store, 10, nil)
}

func testConcurrentTakers(t *testing.T, db *sql.DB) {
	const takers, turns = 4, 25
	store := created(t, db)
	fences := make(chan uint64, takers*turns)
	var group errgroup.Group
	for range takers {
		group.Go(func() error {
			for range turns {
				live, err := store.Take(t.Context())
				if err != nil {
					return err
				}
				fences <- live.Fence
			}
			return nil
		})
	}
	must(t, group.Wait())
	close(fences)
	distinct, working := map[uint64]bool{}, 0
	for fence := range fences {
		distinct[fence] = true
		if err := store.Save(t.Context(), fence, checkpointAt(9)); !errors.Is(err, position.ErrFenced) {
			must(t, err)
			working++
		}
	}
	equal(t, "distinct fences", len(distinct), takers*turns)
	equal(t, "fences that still work", working, 1)
}

func testReplaceDeposes(t *testing.T, db *sql.DB) {
	ctx, store := t.Context(), created(t, db)
	fence := take(t, store)
	must(t, store.Replace(ctx, fence, checkpointAt(2), nil))
	wantError(t, "the relay's Save", store.Save(ctx, fence, checkpointAt(99)), position.ErrFenced)
	equal(t, "fence", wantLive(t, store, 2, nil).Fence, fence+1)
}

func testGapStopsSave(t *testing.T, db *sql.DB) {
	ctx, store := t.Context(), created(t, db)
	fence := take(t, store)
	must(t, store.ReportGap(ctx, lost))
	wantError(t, "Save with the old fence", store.Save(ctx, fence, checkpointAt(99)), position.ErrFenced)
	wantError(t, "Save with the gap's fence", store.Save(ctx, take(t, store), checkpointAt(99)), position.ErrFenced)
	wantLive(t, store, 4, &lost)
}

func testSweepClearsWhatItSaw(t *testing.T, db *sql.DB) {
	ctx, store := t.Context(), created(t, db)
	must(t, store.Replace(ctx, take(t, store), checkpointAt(9), &purged))
	early := wantLive(t, store, 9, &purged).Fence
	must(t, store.ReportGap(ctx, lost))
	wantError(t, "a sweep from before the second gap", store.Replace(ctx, early, checkpointAt(99), nil), position.ErrFenced)

	late := wantLive(t, store, 9, &purged).Fence
	standby, err := store.Take(ctx)
	must(t, err)
	equal(t, "the gap that Take tells", standby.Gap, &purged)
	must(t, store.Replace(ctx, late, checkpointAt(99), nil))
	wantError(t, "Save with a fence taken in the gap", store.Save(ctx, standby.Fence, checkpointAt(10)), position.ErrFenced)
	wantLive(t, store, 99, nil)
}

func testAnyDetail(t *testing.T, db *sql.DB) {
	awkward := position.Gap{Cause: strings.Repeat("c", 40), Detail: "file \xff" + strings.Repeat("😀", 20_000)}
	for name, open := range map[string]func(*position.Store) error{
		"ReportGap": func(s *position.Store) error { return s.ReportGap(t.Context(), awkward) },
		"Replace":   func(s *position.Store) error { return s.Replace(t.Context(), 0, checkpointAt(4), &awkward) },
	} {
		store := created(t, db)
		must(t, open(store))
		live, err := store.Load(t.Context())
		must(t, err)
		equal(t, name+" kept the detail's start", strings.HasPrefix(live.Gap.Detail, "file \uFFFD😀") && utf8.ValidString(live.Gap.Detail), true)
	}
}

func testOtherFormats(t *testing.T, db *sql.DB) {
	for stored, want := range map[string]string{
		`{"v":2,"position":{}}`: "upgrade binlane", `{"position":"b:4","v":2}`: "upgrade binlane",
		`{"v":1,"position":"b:4"}`: "damaged", `{}`: "damaged", `{"v":1`: "damaged",
	} {
		reader := stacktest.Name(t)
		store := position.NewStore(db, reader)
		must(t, store.Create(t.Context(), checkpointAt(4), nil))
		stacktest.Exec(t, db, "UPDATE "+position.LiveTable+" SET checkpoint = ? WHERE reader = ?", stored, reader)
		if _, err := store.Take(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", stored, err, want)
		}
	}
}
