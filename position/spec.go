package position

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/platform/gtid"
)

// Form is one of the ways to write a position.
type Form int

// The forms.
const (
	FormNow Form = iota
	FormEarliest
	FormName
	FormOffset
	FormGTIDs
	FormTime
)

// Spec is a position as a person gives it, not yet looked up in any log. Only
// the fields of its Form are set.
type Spec struct {
	Form   Form
	Name   string
	File   string
	Offset uint64
	// GTIDs are those of the transactions before the position.
	GTIDs string
	Time  time.Time
}

// maxSpecBytes holds the GTID set of a thousand servers.
const maxSpecBytes = 64 << 10

var (
	looksLikeGTIDs  = regexp.MustCompile(`^([[:xdigit:]]{8}-[[:xdigit:]-]{27}(:|$)|\d+-\d+-\d+(\s*,|$))`)
	looksLikeTime   = regexp.MustCompile(`^\d{4}-\d\d-\d\d[Tt ]\d\d?:`)
	looksLikeDate   = regexp.MustCompile(`^20\d\d-\d\d-\d\d$`) // a likelier name than MariaDB's GTID
	looksLikeOffset = regexp.MustCompile(`^([^\x00-\x1f]{1,500}\.\d+):(\d+)$`)
)

// Parse reads a saved name, FILE:OFFSET, a GTID set, an RFC 3339 time, "earliest" or "now".
func Parse(text string) (Spec, error) {
	if len(text) > maxSpecBytes {
		return Spec{}, fmt.Errorf("a position takes at most %d KB: give FILE:OFFSET in its place", maxSpecBytes>>10)
	}
	text = strings.TrimSpace(text)
	switch place := looksLikeOffset.FindStringSubmatch(text); {
	case strings.EqualFold(text, "now"):
		return Spec{Form: FormNow}, nil
	case strings.EqualFold(text, "earliest"):
		return Spec{Form: FormEarliest}, nil
	case looksLikeTime.MatchString(text):
		// RFC 3339 allows a space or a lower-case letter, and Go does not.
		at, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(text, " ", "T", 1)))
		if err != nil {
			return Spec{}, fmt.Errorf("%.80q is not a time with a zone: write it as 2026-03-01T15:30:00Z or 2026-03-02T00:30:00+09:00", text)
		}
		return Spec{Form: FormTime, Time: at}, nil
	case looksLikeGTIDs.MatchString(text) && !looksLikeDate.MatchString(text):
		set, err := gtid.Parse(strings.ReplaceAll(text, `\n`, "")) // as the mysql client prints a line break in batch mode
		if err != nil {
			return Spec{}, fmt.Errorf("%.80q is not a GTID set: %w", text, err)
		}
		return Spec{Form: FormGTIDs, GTIDs: set.String()}, nil
	case place != nil:
		offset, err := strconv.ParseUint(place[2], 10, 32)
		if err != nil {
			return Spec{}, fmt.Errorf("the offset of %.80q is past 4 GB, which no server can be asked for: give the start of the next file", text)
		}
		return Spec{Form: FormOffset, File: path.Base(place[1]), Offset: offset}, nil
	case isName(text):
		return Spec{Form: FormName, Name: text}, nil
	}
	return Spec{}, fmt.Errorf("%.80q is not a position: give a saved name, FILE:OFFSET, a GTID set, an RFC 3339 time, earliest or now", text)
}
