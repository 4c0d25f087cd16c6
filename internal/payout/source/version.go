package source

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// versionKinds are those that an ORM keeps an optimistic lock in.
var versionKinds = []column.Kind{column.KindInteger, column.KindDecimal, column.KindDateTime, column.KindTimestamp}

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// raiseVersion continues the SET of an UPDATE, so that a write by the row's former version fails.
func (s *shape) raiseVersion() string {
	if s.version == nil {
		return ""
	}
	return ", " + column.QuoteName(s.version.Name) + " = " + nextVersion(s.version)
}

func nextVersion(c *column.Column) string {
	name := column.QuoteName(c.Name)
	if c.Kind() == column.KindInteger || c.Kind() == column.KindDecimal {
		// A full column starts again, or its row could never be written.
		return fmt.Sprintf("IF(%[1]s >= %[2]s, 0, COALESCE(%[1]s, 0) + 1)", name, highestVersion(c))
	}
	// A time goes on from its own value, since the application's zone is not known.
	// The step is no finer than a millisecond, which is all that some drivers read.
	step := "1 SECOND"
	if c.Scale >= 3 {
		step = "1000 MICROSECOND"
	}
	return fmt.Sprintf("COALESCE(%s + INTERVAL %s, NOW())", name, step)
}

func highestVersion(c *column.Column) string {
	if c.Kind() == column.KindDecimal {
		return "0" + strings.Repeat("9", c.Length-c.Scale)
	}
	bits := integerBits[c.Type]
	if !c.Unsigned {
		bits--
	}
	return strconv.FormatUint(math.MaxUint64>>(64-bits), 10)
}
