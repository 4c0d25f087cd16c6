package outbox

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
)

// longestRemark fits a TINYTEXT.
const longestRemark = 255

func (s *shape) name(i int) string { return column.QuoteName(s.layout.Columns[i].Name) }

// statusAssignments sets the status, and the time of that if the table has a column for it.
func (s *shape) statusAssignments(to status, at int) string {
	assignments := s.name(s.status) + " = " + s.literals[to]
	if at >= 0 {
		assignments += fmt.Sprintf(", %s = NOW(%d)", s.name(at), s.layout.Columns[at].Scale)
	}
	return assignments
}

func (s *shape) doneAssignments() string { return s.statusAssignments(statusDone, s.sentAt) }

// failedAssignments never write what a column may not hold, or one row would stop the route.
func (s *shape) failedAssignments(why string) string {
	assignments := s.statusAssignments(statusFailed, s.failedAt)
	if s.failures >= 0 {
		next := "COALESCE(" + s.name(s.failures) + ", 0) + 1"
		if s.layout.Columns[s.failures].Type == "tinyint" {
			next = "LEAST(" + next + ", 127)"
		}
		assignments += ", " + s.name(s.failures) + " = " + next
	}
	if s.remark >= 0 {
		length := longestRemark
		if limit := s.layout.Columns[s.remark].Length; limit > 0 {
			length = min(length, limit)
		}
		ascii := strings.Map(func(r rune) rune { return min(r, unicode.MaxASCII-1) }, why)
		assignments += ", " + s.name(s.remark) + " = " + table.Text(ascii[:min(len(ascii), length)])
	}
	return assignments
}
