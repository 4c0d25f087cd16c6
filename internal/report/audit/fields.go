package audit

import (
	"encoding/json"
	"math/big"
)

// Sum is an exact total.
type Sum struct {
	total big.Rat
	scale int
	// Of counts the transfers that had a value to add.
	Of int
}

func (s *Sum) add(n *big.Rat) {
	if n != nil {
		s.total.Add(&s.total, n)
		s.Of++
	}
}

// String has the column's digits after the point, or more if the total needs them.
func (s *Sum) String() string {
	digits, _ := s.total.FloatPrec()
	return s.total.FloatString(max(digits, s.scale))
}

// MarshalJSON gives the total as a string, which no reader rounds.
func (s *Sum) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Total string `json:"total"`
		Of    int    `json:"of"`
	}{s.String(), s.Of})
}
