package audit

import (
	"bytes"
	"encoding/json"
	"math/big"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/source"
)

// member returns a field's value, which does not exist if the fields were pruned or never had it.
func member(fields []byte, f source.Field) gjson.Result {
	return gjson.GetBytes(fields, gjson.Escape(f.Key))
}

// number returns nil unless the value is one. A float counts as the shortest decimal that stands for it.
func number(value gjson.Result) *big.Rat {
	digits := value.Raw
	if value.Type == gjson.String {
		digits = value.Str
	}
	n, _ := new(big.Rat).SetString(digits)
	return n
}

// changedTerms returns those that both have, with different values. A wider column changes no number.
func changedTerms(terms []source.Field, sent, now []byte) (changed []string) {
	if bytes.Equal(sent, now) {
		return nil
	}
	for _, f := range terms {
		was, is := member(sent, f), member(now, f)
		if !was.Exists() || !is.Exists() || was.Raw == is.Raw {
			continue
		}
		if f.Number {
			if x, y := number(was), number(is); x != nil && y != nil && x.Cmp(y) == 0 {
				continue
			}
		}
		changed = append(changed, f.Key)
	}
	return changed
}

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
