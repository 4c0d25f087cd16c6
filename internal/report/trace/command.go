package trace

import "github.com/binlane/binlane/internal/payout/diagnosis"

// waitFor tells of a condition of the pipeline, with its commands.
func (s *Settings) waitFor(cause Cause, c *diagnosis.Condition) Wait {
	w := Wait{Cause: cause, Detail: c.Detail, Destination: c.Destination, Until: c.Until, Fixes: s.OfCondition(c)}
	if c.Destination != "" {
		w.Detail = "for the destination " + name(c.Destination) + ", " + w.Detail
	}
	if c.Advice != "" {
		w.Detail += "; " + c.Advice
	}
	return w
}
