package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

// result is what a command prints: its JSON form, or its lines for a person.
type result interface {
	// lines may hold tabs, which align columns.
	lines() []string
}

// verdict is a result that can make its command fail, once it is printed.
type verdict interface{ failure() error }

// printer is the --json flag.
type printer struct{ json bool }

func newPrinter(cmd *cobra.Command) *printer {
	p := &printer{}
	cmd.Flags().BoolVar(&p.json, "json", false, "print the result as JSON")
	return p
}

// conclude prints r unless there is an error, and returns the command's.
func (p *printer) conclude(r result, err error) error {
	if err == nil {
		err = p.print(r)
	}
	if v, ok := r.(verdict); ok && err == nil {
		return v.failure()
	}
	return err
}

func (p *printer) print(r result) error { return p.printTo(os.Stdout, r) }

func (p *printer) printTo(w io.Writer, r result) error {
	if p.json {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, line := range r.lines() {
		if _, err := fmt.Fprintln(table, line); err != nil {
			return err
		}
	}
	return table.Flush()
}

func published(count int, dryRun bool) string {
	verb, noun := "published", "records"
	if dryRun {
		verb = "would publish"
	}
	if count == 1 {
		noun = "record"
	}
	return fmt.Sprintf("%s %d %s", verb, count, noun)
}
