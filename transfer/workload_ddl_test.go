package transfer_test

import (
	"fmt"
	"slices"
)

// modelColumn is a column that the workload may alter. No alteration changes a value that a record holds.
type modelColumn struct {
	name  string
	types []string // that it may be given
}

// textID is final, since making a number of an id is a gap.
const textID = "VARCHAR(10) NOT NULL"

func firstColumns() []modelColumn {
	return []modelColumn{
		{"memo", []string{"TEXT", "MEDIUMTEXT CHARACTER SET latin1", "VARCHAR(900) CHARACTER SET utf16", "VARCHAR(1000) CHARACTER SET euckr"}},
		{"id", []string{"BIGINT NOT NULL", "INT UNSIGNED NOT NULL", "DECIMAL(20, 0) NOT NULL", textID}},
		{"user_id", []string{"BIGINT", "BIGINT UNSIGNED", "TINYINT", "CHAR(3)"}},
		{"status", []string{"ENUM('DONE', 'DELAY', 'PREPARATION')", "ENUM('PREPARATION', 'NEW', 'DONE', 'DELAY')", "VARCHAR(16)"}},
		{"amount", []string{"DECIMAL(12, 2) NOT NULL DEFAULT 100", "DECIMAL(30, 2) DEFAULT 100"}},
	}
}

// spareTypes look like the columns that matter, or have another size in the log.
var spareTypes = []string{
	"BIGINT DEFAULT 2", "ENUM('DELAY', 'PREPARATION') DEFAULT 'PREPARATION'", "TEXT", "DECIMAL(12, 2) DEFAULT 9",
	"DATETIME(5) DEFAULT '2026-03-01'", "BIT(11) DEFAULT 5", "CHAR(200) DEFAULT 'x'", "SET('a', 'b') DEFAULT 'b'", "JSON", "DOUBLE DEFAULT 1",
}

func (w *workload) memo() *modelColumn { return &w.columns[0] }

// alteration returns an ALTER for a table that has the workload's columns.
func (w *workload) alteration(table string) string {
	pick := func(among []string) string { return among[w.random.IntN(len(among))] }
	i := w.random.IntN(len(w.columns))
	c, spare := w.columns[i], i >= len(firstColumns())
	place := " FIRST"
	if other := w.columns[w.random.IntN(len(w.columns))]; other.name != c.name {
		place = " AFTER " + other.name
	}
	fresh, prefix := fmt.Sprint("c", w.random.Uint32()), "ALTER TABLE "+table
	switch choice := w.random.IntN(6); {
	case choice == 0:
		added := modelColumn{fresh, []string{pick(spareTypes)}}
		w.columns = append(w.columns, added)
		return prefix + " ADD " + added.name + " " + added.types[0] + place
	case choice == 1 && spare:
		w.columns = slices.Delete(w.columns, i, i+1)
		return prefix + " DROP " + c.name
	case choice == 2 && (spare || i == 0):
		if i == 0 { // the rule goes on asking for memo
			fresh = map[string]string{"memo": "note", "note": "memo"}[c.name]
		}
		w.columns[i].name = fresh
		return prefix + " CHANGE " + c.name + " " + fresh + " " + pick(c.types) + place
	}
	dataType := pick(c.types)
	if dataType == textID {
		w.columns[i].types = []string{textID, "CHAR(12) CHARACTER SET ascii NOT NULL"}
	}
	return prefix + " MODIFY " + c.name + " " + dataType + place
}
