package config

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// offered matches the start of a line of a section that is commented out.
var offered = regexp.MustCompile(`(?m)^# (executor:|schedule:|  )`)

func TestADraftIsReadBackAsItWasMeant(t *testing.T) {
	t.Setenv("X", "from the environment")
	piece := rapid.SampledFrom([]string{
		"a", "no", "null", "~", "010", "1e3", " ", "#", " #", ": ", "'", `"`, "`", "``", ",", ".", "$", "${X}", "$${", "{", "]", `\`, "*", "&", "!", "-", "%", "@", "상태", "é", "😀",
	})
	name := rapid.Map(rapid.SliceOfN(piece, 1, 4), func(pieces []string) string { return strings.Join(pieces, "") })
	status := name.Filter(func(text string) bool { return text == strings.TrimSpace(text) })
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(name, 8, 8, rapid.ID).Draw(t, "names")
		statuses := rapid.SliceOfNDistinct(status, 5, 5, rapid.ID).Draw(t, "statuses")
		noted := func(value string) Noted { return Noted{value, "a\nname: b\u2028c\u0085" + value} }
		text, tried, err := Draft{
			Name: "no", DSN: "u${X}#@tcp(db:3306)/", Schema: names[0], Table: names[1], Brokers: []string{"[::1]:9092", "kafka:9092"},
			ID: NotedList{Values: names[2:3]}, User: noted(names[3]), Status: noted(names[4]), Due: noted(names[5]), Fields: names[6:], FieldNotes: []string{"a\rb"},
			Trigger: NotedList{Values: statuses[:1]}, Booked: noted(statuses[1]), Claimed: noted(statuses[2]), Succeeded: noted(statuses[3]), Rejected: noted(statuses[4]),
		}.Render()
		if err != nil || tried.Executor != nil || tried.Writeback == nil || tried.Schedule != nil {
			t.Fatalf("got %+v and %v for\n%s", tried, err, text)
		}
		c, err := parse([]byte(offered.ReplaceAllString(text, "$1")))
		if err != nil || c.Executor == nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		s := c.Source
		if diff := cmp.Diff(
			[][]string{{"no", "u${X}#", "[::1]:9092"}, names, statuses},
			[][]string{
				{c.Name, s.DSN.User, c.Kafka.Brokers[0]},
				append([]string{s.Schema, s.Table, s.Columns.ID[0], s.Columns.User, s.Columns.Status, c.Schedule.Due}, s.Fields...),
				{s.Trigger[0], c.Schedule.From, c.Writeback.Claimed, c.Writeback.Succeeded, c.Writeback.Rejected},
			}); diff != "" {
			t.Fatalf("(-want +got):\n%s\n%s", diff, text)
		}
	})
}

func TestWhatADraftLeavesOpenIsRefusedUntilItIsFilledIn(t *testing.T) {
	d := Draft{
		Name: "payouts", DSNVariable: "DRAFT_DSN", Schema: "bank", Table: "transfers", Brokers: []string{"kafka:9092"}, NeedsZone: true,
		ID: NotedList{Values: []string{"id"}}, User: Noted{Value: "u"}, Status: Noted{Value: "s"}, Trigger: NotedList{Values: []string{"GO"}}, Booked: Noted{Value: "LATER"}, Due: Noted{Value: "due"},
	}
	text, _, err := d.Render()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("DRAFT_DSN", "/")
	if _, err := parse([]byte(offered.ReplaceAllString(text, "$1"))); err == nil || !strings.HasPrefix(err.Error(), "schedule.time_zone: has no value") {
		t.Errorf("got %v", err)
	}
	d.Zone = "UTC"
	if text, _, err = d.Render(); err != nil {
		t.Fatal(err)
	}
	if _, err := parse([]byte(offered.ReplaceAllString(text, "$1"))); err == nil || !strings.HasPrefix(err.Error(), "writeback.claimed: required") {
		t.Errorf("got %v", err)
	}
	d.Name = "pay outs"
	if _, _, err := d.Render(); err == nil || !strings.HasPrefix(err.Error(), `name: "pay outs" is not a valid name`) {
		t.Errorf("got %v", err)
	}
}
