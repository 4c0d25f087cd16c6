package rig

import (
	"fmt"
	"strings"
)

// Sections for [Config.Sections], which fit a table with [Columns].
const (
	WithMarks    = "writeback: {claimed: PROCESSING, succeeded: DONE, rejected: FAILED}"
	WithoutMarks = "writeback: {without_claim: true, succeeded: DONE, rejected: FAILED}"
)

// bankOutcomes are the stand-in bank's answers.
const bankOutcomes = `{status: 200, json: {result: paid}, as: succeeded},
  {status: 200, json: {result: rejected}, as: rejected}, {status: [423, 429], as: not_executed}`

// Config is a pipeline's configuration file.
type Config struct {
	Name string
	DSN  string
	// StateDSN is empty for a state that shares the source's.
	StateDSN string
	// Table is empty for a pipeline without transfers.
	Table   string
	Fields  []string
	Brokers []string
	// BankURL is empty for a pipeline without an executor.
	BankURL string
	// Source, Kafka and Executor are more keys of those sections, as YAML with commas between them.
	Source, Kafka, Executor string
	// Outcomes is one more rule for the bank's answers, or several with commas between them.
	Outcomes string
	// Sections are more sections, as YAML.
	Sections []string
}

// StateSchema returns the schema of the state of the pipeline with that name.
func StateSchema(name string) string { return name + "_state" }

// YAML returns the file's text.
func (c Config) YAML() string {
	var table, stateDSN string
	if c.Table != "" {
		table = fmt.Sprintf("table: %s, fields: [%s], ", c.Table, strings.Join(c.Fields, ", "))
	}
	if c.StateDSN != "" {
		stateDSN = fmt.Sprintf("dsn: %q, ", c.StateDSN)
	}
	lines := []string{
		"name: " + c.Name,
		fmt.Sprintf("source: {dsn: %q, %s%s}", c.DSN, table, c.Source),
		fmt.Sprintf("state: {%sschema: %s}", stateDSN, StateSchema(c.Name)),
		fmt.Sprintf(`kafka: {brokers: ["%s"], %s}`, strings.Join(c.Brokers, `", "`), c.Kafka),
	}
	if c.BankURL != "" {
		lines = append(lines, fmt.Sprintf("executor: {url: %q, outcomes: [%s, %s], %s}", c.BankURL, bankOutcomes, c.Outcomes, c.Executor))
	}
	return strings.Join(append(lines, c.Sections...), "\n") + "\n"
}
