package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

type report struct {
	Setting setting  `json:"setting"`
	Results []result `json:"results"`
}

// A result is all that one work gave.
type result struct {
	Work     string    `json:"work"`
	Title    string    `json:"title"`
	Method   string    `json:"method"`
	Series   []series  `json:"contenders"`
	Verdicts []verdict `json:"verdicts"`
}

// A series is a contender's samples, one for each run.
type series struct {
	Contender string   `json:"name"`
	Samples   []sample `json:"runs"`
}

// values is empty if the contender did not run, or has no such figure.
func (r *result) values(contender string, m metric) (values []float64) {
	for _, s := range r.Series {
		for _, measured := range s.Samples {
			if value, ok := measured[m]; ok && s.Contender == contender {
				values = append(values, value)
			}
		}
	}
	return values
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 3, ' ', 0) }

func (r *result) print(out io.Writer) {
	fmt.Fprintf(out, "\n%s (%s)\n%s\n\n", r.Title, r.Work, r.Method)
	table := newTable(out)
	for _, s := range r.Series {
		fmt.Fprintf(table, "\t%s", s.Contender)
	}
	fmt.Fprintln(table)
	for _, m := range metrics {
		cells, shown := []string{string(m.metric)}, false
		for _, s := range r.Series {
			cell := "-"
			if values := r.values(s.Contender, m.metric); len(values) > 0 {
				cell, shown = spreadOf(values).format(m.unit), true
			}
			cells = append(cells, cell)
		}
		if shown {
			fmt.Fprintln(table, strings.Join(cells, "\t"))
		}
	}
	_ = table.Flush()
	fmt.Fprintln(out)
}

func (r *report) printSummary(out io.Writer) {
	fmt.Fprintf(out, "\n%s\n%s\n\n", strings.Join(r.Setting.lines(), "\n"), r.Setting.basis())
	table := newTable(out)
	fmt.Fprintln(table, "WORK\tFIGURE\t\tTARGET\tVERDICT")
	for _, done := range r.Results {
		for _, v := range done.Verdicts {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", done.Work, v.Figure.format(v.unit()), v.Phrase, v.Wanted, v.Outcome)
		}
	}
	_ = table.Flush()
}

func (r *report) writeJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
