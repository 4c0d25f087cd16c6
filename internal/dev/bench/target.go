package bench

import "fmt"

// A target is a figure that a work is judged by, or only shown with if it has no bound.
type target struct {
	// phrase follows the figure, as in "times as fast as Debezium".
	phrase string
	metric metric
	// The figure is of's value, divided by over's in the same run if there is an over.
	of, over string
	bound    float64
	upper    bool
}

func ratio(phrase string, m metric, of, over string) target {
	return target{phrase: phrase, metric: m, of: of, over: over}
}

// level is a figure of binlane by itself.
func level(phrase string, m metric) target { return ratio(phrase, m, binlane, "") }

func (t target) atLeast(bound float64) target {
	t.bound = bound
	return t
}

func (t target) atMost(bound float64) target {
	t.bound, t.upper = bound, true
	return t
}

func (t target) unit() unit {
	if t.over != "" {
		return plain
	}
	return t.metric.unit()
}

type outcome string

const (
	met    outcome = "met"
	missed outcome = "MISSED"
)

// A verdict is a target with its figure. The median decides.
type verdict struct {
	target
	Phrase  string  `json:"phrase"`
	Figure  spread  `json:"figure"`
	Wanted  string  `json:"target,omitempty"`
	Outcome outcome `json:"outcome,omitempty"`
}

// judge leaves out a target whose contender did not run.
func (r *result) judge(targets []target) {
	for _, t := range targets {
		values := r.values(t.of, t.metric)
		if t.over != "" {
			divisors := r.values(t.over, t.metric)
			if len(divisors) != len(values) {
				continue
			}
			for i := range values {
				values[i] /= divisors[i]
			}
		}
		if len(values) > 0 {
			r.Verdicts = append(r.Verdicts, t.judge(spreadOf(values)))
		}
	}
}

func (t target) judge(figure spread) verdict {
	v := verdict{target: t, Phrase: t.phrase, Figure: figure}
	if t.bound == 0 {
		return v
	}
	side, within := "at least", figure.Median >= t.bound
	if t.upper {
		side, within = "at most", figure.Median <= t.bound
	}
	v.Wanted, v.Outcome = fmt.Sprintf("%s %.4g%s", side, t.bound*t.unit().scale, t.unit().suffix), missed
	if within {
		v.Outcome = met
	}
	return v
}
