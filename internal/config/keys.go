package config

import (
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/source"
)

// mostKeyColumns is MariaDB's limit for an index. MySQL's is half of it.
const mostKeyColumns = 32

func readID(v value) []string {
	if v.blank() {
		return []string{v.column("id")}
	}
	const want = "a column, or a list such as [trade_date, seq]"
	items := v.oneOrMore(want)
	if len(items) == 1 && strings.Contains(items[0].node.Value, ",") && !strings.HasPrefix(items[0].node.Value, "`") {
		v.failf("%s is not one column's name; put several in brackets, as in [trade_date, seq]", v.shown())
	}
	if len(items) == 0 || len(items) > mostKeyColumns {
		v.failf("the list has %d columns, which no key has; write %s", len(items), want)
	}
	return readColumnNames(items)
}

func readTriggers(v value) (triggers []string) {
	if v.blank() {
		return []string{v.status("PREPARATION")}
	}
	const want = "a value of the status column, or a list such as [READY, RETRY]"
	for _, item := range v.oneOrMore(want) {
		status := item.status("")
		if slices.ContainsFunc(triggers, func(other string) bool { return sameStatus(status, other) }) {
			item.failf("%s is listed twice; keep one", item.shown())
		}
		triggers = append(triggers, status)
	}
	if len(triggers) == 0 {
		v.failf("the list is empty, so nothing would be executed; write %s", want)
	}
	return triggers
}

// noTrigger fails if status, which v holds, is among the triggers. harm says what would happen.
func (v value) noTrigger(status string, triggers []string, harm string) {
	for _, trigger := range triggers {
		v.distinct(status, "source.trigger", trigger, harm)
	}
}

func readDueFormat(v value) source.DueFormat {
	written, ok := v.scalar(`unix_seconds, unix_millis, or a pattern in quotes such as "%Y%m%d%H%i%s"`)
	if !ok {
		return source.DueFormat{}
	}
	format, err := source.ParseDueFormat(written)
	if err != nil {
		v.failf("%s", err)
	}
	return format
}
