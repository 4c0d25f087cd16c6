package target

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route/feed"
)

// released returns one of the files that the first release left. The head of changes.sql says what they hold.
func released(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/42b3e96/" + name)
	must(t, err)
	return strings.TrimSpace(string(text))
}

func releasedRecords(t *testing.T) (records []*record) {
	for line := range strings.SplitSeq(released(t, "records.jsonl"), "\n") {
		head, ours := feed.ReadHead(topic.Record{Value: []byte(line)}, pipeline, cdc.Table{Schema: "shop", Name: "source"})
		equal(t, "whether a record is the feed's", ours, true)
		records = append(records, &record{Head: head, value: []byte(line)})
	}
	return records
}

func TestReleasedRecordsAreStillApplied(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), released(t, "table.txt"))
	m.exec(released(t, "changes.sql"))
	m.takes(releasedRecords(t)...)
	equal(t, "the copy", m.selected("copy", "*", "TRUE"), m.selected("source", "*", "TRUE"))
}

func TestReleasedVersionsStillKeepOlderRecordsOut(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), released(t, "table.txt"))
	m.exec(released(t, "changes.sql") + "INSERT INTO copy SELECT * FROM source;" + released(t, "versions.sql"))
	m.takes(releasedRecords(t)[:3]...) // the inserts, of which two are out of date
	m.has(m.rows("source")...)
	must(t, m.prune(t.Context(), "9", nil))
	m.has()
}

func recordsAreAsReleased(t *testing.T, shared *Target) {
	t.Parallel()
	c := newChain(t, shared, stacktest.MySQL(t), released(t, "table.txt"))
	c.start()
	c.awaitSnapshot()
	c.exec(released(t, "changes.sql"))
	c.awaitEqual("*")

	// Names, times and places differ, and exact is new.
	varying := regexp.MustCompile(`"exact":.*}},|("(?:ts_.s|pos|file|version|name|db)":)(?:(")[^"]*"|\d+)`)
	var got, want []string
	for _, r := range releasedRecords(t) {
		want = append(want, varying.ReplaceAllString(string(r.value), "$1$2"))
	}
	stacktest.Eventually(t, "the records", func() bool { return len(c.published()) >= len(want) })
	for _, r := range c.published() {
		got = append(got, varying.ReplaceAllString(string(r.Value), "$1$2"))
	}
	equal(t, "the records", slices.Compact(slices.Sorted(slices.Values(got))), slices.Sorted(slices.Values(want)))
}
