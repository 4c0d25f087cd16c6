package config

import (
	"strings"

	"github.com/binlane/binlane/internal/payout/source"
)

// readWhere takes several lines too, as people write SQL.
func readWhere(v value) source.Where {
	const want = `an SQL condition such as "deleted = 0"`
	text, ok := v.expand(want, asIs)
	if !ok {
		return source.Where{}
	}
	v.refuseOddSpace(v.node.Value)
	v.refuseDecomposed()
	if strings.TrimSpace(text) == "" {
		v.failf("%s is empty; write %s", v.shownEmpty(), want)
	}
	where, err := source.ParseWhere(text)
	if err != nil {
		v.failf("%s", err)
	}
	return where
}
