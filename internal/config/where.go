package config

import (
	"strings"

	"github.com/binlane/binlane/internal/payout/source"
)

func readWhere(v value) source.Where {
	where, err := source.ParseWhere(v.sql(`an SQL condition such as "deleted = 0"`))
	if err != nil {
		v.failf("%s", err)
	}
	return where
}

// sql takes several lines too, as people write SQL. It returns "" if the key is absent.
func (v value) sql(want string) string {
	text, ok := v.expand(want, asIs)
	if !ok {
		return ""
	}
	v.refuseOddSpace(v.node.Value)
	v.refuseDecomposed()
	if strings.TrimSpace(text) == "" {
		v.failf("%s is empty; write %s", v.shownEmpty(), want)
	}
	return text
}
