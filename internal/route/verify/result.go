package verify

// Kind is how a row differs.
type Kind string

// The kinds, as seen from the copy.
const (
	Missing Kind = "missing"
	Extra   Kind = "extra"
	Changed Kind = "changed"
)

// Difference is one row of a copy.
type Difference struct {
	Kind Kind `json:"kind"`
	// Key has the values of Result.Key.
	Key []string `json:"key"`
	// Columns names those that differ in a changed row.
	Columns []string `json:"columns,omitempty"`
}

// Findings are what became of some suspects.
type Findings struct {
	Missing int64 `json:"missing"`
	Extra   int64 `json:"extra"`
	Changed int64 `json:"changed"`
	// Differences has the first of them.
	Differences []Difference `json:"differences"`
	// Undecided counts the rows with a change that did not reach the copy in time.
	Undecided int64 `json:"undecided"`
	// Obstacle says why differences were not mended, or cannot be.
	Obstacle string `json:"obstacle,omitempty"`
}

// Found counts the rows that differed.
func (f *Findings) Found() int64 { return f.Missing + f.Extra + f.Changed }

// Result is what a comparison found.
type Result struct {
	Copy string `json:"copy"`
	// Key names the columns of the copy's key, and Uncompared those that lag on purpose, under when_changed.
	Key        []string `json:"key"`
	Uncompared []string `json:"uncompared,omitempty"`

	SourceRows int64 `json:"source_rows"`
	CopyRows   int64 `json:"copy_rows"`
	Findings
	Mended int64 `json:"mended"`
}

// Left counts the rows that still differ.
func (r *Result) Left() int64 { return r.Found() - r.Mended }
