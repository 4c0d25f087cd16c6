package bench

import (
	"fmt"
	"slices"
)

// A spread sums up a figure over the runs.
type spread struct {
	Median float64 `json:"median"`
	Least  float64 `json:"least"`
	Most   float64 `json:"most"`
}

// spreadOf needs at least one value.
func spreadOf(values []float64) spread {
	sorted := slices.Sorted(slices.Values(values))
	return spread{Median: quantile(sorted, 0.5), Least: sorted[0], Most: sorted[len(sorted)-1]}
}

// quantile interpolates between the two nearest of the sorted values.
func quantile(sorted []float64, share float64) float64 {
	rank := share * float64(len(sorted)-1)
	below := int(rank)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (sorted[above]-sorted[below])*(rank-float64(below))
}

func (s spread) format(u unit) string {
	if s.Least == s.Most {
		return u.format(s.Median)
	}
	return fmt.Sprintf("%s (%s to %s)", u.format(s.Median), u.number(s.Least), u.number(s.Most))
}
