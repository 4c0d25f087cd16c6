package config

import (
	"fmt"
	"strings"
	"testing"
)

func withWindows(windows ...string) string {
	return inSource("columns: {destination: bank}") + "  closed:\n    - {" + strings.Join(windows, "}\n    - {") + "}\n"
}

func TestWindowsAsPeopleWriteThem(t *testing.T) {
	for window, want := range map[string]string{
		`destination: KB, from: "23:50", until: "00:30", days: [sun], time_zone: Asia/Seoul`: "{KB 23h50m0s 30m0s [Sunday] Asia/Seoul}",
		`destination: 088, from: 9:05:07, until: 24:00, days: Saturday, time_zone: UTC`:      "{088 9h5m7s 24h0m0s [Saturday] UTC}",
		`from: 22:00, until: 00:00, days: [MON, tue], time_zone: Europe/Berlin`:              "{ 22h0m0s 0s [Monday Tuesday] Europe/Berlin}",
	} {
		c, err := load(t, withWindows(window))
		if err != nil {
			t.Errorf("%s: %v", window, err)
		} else if got := fmt.Sprint(c.Executor.Closed[0]); got != want {
			t.Errorf("%s gave %s", window, got)
		}
	}
}

func TestMistakesInWindows(t *testing.T) {
	const night, at = `from: "23:50", until: "00:30", time_zone: UTC`, "14: executor.closed[0]"
	wantMistakes(t, []mistake{
		{"no zone", withWindows(`from: "1:00", until: "2:00"`), at + ".time_zone: required"},
		{"no end", withWindows(`from: "1:00", time_zone: UTC`), at + ".until: required"},
		{"no time", withWindows(`from: 11pm, until: "2:00", time_zone: UTC`), at + `.from: "11pm" is not allowed`},
		{"past midnight", withWindows(`from: "23:00", until: "24:30", time_zone: UTC`), at + `.until: "24:30" is not allowed`},
		{"from midnight", withWindows(`from: "24:00", until: "1:00", time_zone: UTC`), at + ".from: a window cannot begin"},
		{"no length", withWindows(`from: "0:00", until: "00:00", time_zone: UTC`), at + ".until: it is the same as from"},
		{"no day", withWindows(night + ", days: [mon-fri]"), at + `.days[0]: "mon-fri" is not a day`},
		{"no days", withWindows(night + ", days: []"), at + ".days: the list is empty"},
		{"no column", minimal + "  closed: [{destination: KB, " + night + "}]\n", "12: executor.closed[0].destination: transfers have no destination"},
		{"never open", withWindows(`from: "00:00", until: "24:00", time_zone: UTC`), at + ": with the other windows, this one leaves no time"},
		{"never open at one", withWindows(night, `destination: KB, from: "09:30", until: "08:50", time_zone: Asia/Seoul`), "15: executor.closed[1]: with the other"},
		{"too many", withWindows(strings.Split(strings.Repeat(night+";", mostWindows)+night, ";")...), "13: executor.closed: there are over 256"},
	})
}
