package config

import (
	"time"

	"github.com/binlane/binlane/internal/report/audit"
)

const auditPeriods = "1s to 24h, or 0 for never"

func readAudit(v value) Audit {
	s := v.section(auditKeys)
	every := s.get("every")
	a := Audit{Every: every.duration(time.Minute, span{0, 24 * time.Hour, auditPeriods})}
	if a.Every > 0 && a.Every < time.Second {
		every.failf("%s is out of range; write %s", every.shown(), auditPeriods)
	}
	var kinds []string
	for _, kind := range audit.Kinds {
		kinds = append(kinds, string(kind))
	}
	for _, item := range s.get("ignore").oneOrMore("a list of kinds, such as [paid_row_gone]") {
		a.Ignore = append(a.Ignore, audit.Kind(item.choice("", kinds...)))
	}
	for _, item := range s.get("done").oneOrMore("a list of statuses, such as [SETTLED]") {
		a.Done = append(a.Done, item.status(""))
	}
	for _, item := range s.get("cancelled").oneOrMore("a list of statuses, such as [RECALLED]") {
		a.Cancelled = append(a.Cancelled, item.status(""))
	}
	return a
}
