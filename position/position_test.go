package position_test

import (
	"testing"

	"github.com/binlane/binlane/position"
)

func at(file string, offset uint64, created int64) position.Position {
	return position.Position{Server: "a", File: file, Offset: offset, FileCreated: created}
}

func TestString(t *testing.T) {
	equal(t, "text", at("binlog.000007", 5_000_000_000, 1).String(), "binlog.000007:5000000000")
}

func TestReached(t *testing.T) {
	for name, c := range map[string]struct {
		p, target      position.Position
		want, reversed bool
	}{
		"the same place":                {at("b.000001", 9, 5), at("b.000001", 9, 5), true, true},
		"the same place, undated":       {at("b.000001", 9, 5), at("b.000001", 9, 0), true, true},
		"a later offset":                {at("b.000001", 10, 5), at("b.000001", 9, 5), true, false},
		"a later file":                  {at("b.000002", 4, 6), at("b.000001", 9, 5), true, false},
		"a later file of that second":   {at("b.000002", 4, 5), at("b.000001", 9, 5), true, false},
		"a later file, undated":         {at("b.000002", 4, 0), at("b.000001", 9, 5), true, false},
		"a seventh digit":               {at("b.1000000", 4, 0), at("b.999999", 9, 0), true, false},
		"dots in the name":              {at("db.1.bin.000010", 4, 0), at("db.1.bin.000009", 9, 0), true, false},
		"the file's name after a reset": {at("b.000001", 10, 6), at("b.000001", 9, 5), false, false},
		"a higher file before a reset":  {at("b.000009", 9, 5), at("b.000001", 4, 6), false, false},
		"a renamed log":                 {at("new.000001", 4, 6), at("old.000009", 9, 5), true, false},
		"a renamed log, undated":        {at("new.000001", 4, 0), at("old.000009", 9, 0), false, false},
		"another server":                {position.Position{Server: "b", File: "b.000001", Offset: 10}, at("b.000001", 9, 0), false, false},
	} {
		if got, reversed := c.p.Reached(c.target), c.target.Reached(c.p); got != c.want || reversed != c.reversed {
			t.Errorf("%s: got %t, and %t the other way; want %t and %t", name, got, reversed, c.want, c.reversed)
		}
	}
}

func TestPrecedes(t *testing.T) {
	const first, second = "3e11fa47-71ca-11e1-9e33-c80aa9429562", "ff80017f-00fe-4081-80e0-000000000001"
	p := at("b.000002", 100, 0)
	withGTIDs := func(set string) position.Position {
		with := p
		with.GTIDs = set
		return with
	}
	known := withGTIDs(first + ":1-5:7:batch:1-2")
	elsewhere := position.Position{Server: "b", File: "b.000009", Offset: 900}
	for name, c := range map[string]struct {
		p, start position.Position
		gtid     string
		want     bool
	}{
		"the next transaction":          {p, p, "", true},
		"one in a later file":           {p, at("b.000003", 4, 0), "", true},
		"the one before":                {p, at("b.000002", 99, 0), "", false},
		"one from before a rename":      {p, at("old.000009", 4, 0), "", false},
		"one from before a reset":       {at("b.000001", 4, 6), at("b.000002", 100, 5), "", false},
		"one server goes by its files":  {known, at("b.000002", 99, 0), first + ":8", false},
		"failover, a later GTID":        {known, elsewhere, first + ":8", true},
		"failover, a hole in the set":   {known, elsewhere, first + ":6", true},
		"failover, the new primary's":   {known, elsewhere, second + ":1", true},
		"failover, a later tagged GTID": {known, elsewhere, first + ":batch:3", true},
		"failover, an earlier GTID":     {known, elsewhere, first + ":5", false},
		"failover, an earlier tagged":   {known, elsewhere, first + ":batch:2", false},
		"failover, no GTID":             {known, elsewhere, "", false},
		"failover, no set":              {p, elsewhere, first + ":8", false},
		"failover, a damaged GTID":      {known, elsewhere, "damaged", false},
		"failover, a damaged set":       {withGTIDs("damaged"), elsewhere, first + ":8", false},
		"the zero position":             {position.Position{}, p, first + ":8", false},
	} {
		if got := c.p.Precedes(c.start, c.gtid); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
