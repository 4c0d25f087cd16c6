package source

import (
	"bytes"
	"math/big"

	"github.com/tidwall/gjson"
)

// In returns a field's value, which does not exist if the fields were pruned or never had it.
func (f Field) In(fields []byte) gjson.Result {
	return gjson.GetBytes(fields, gjson.Escape(f.Key))
}

// NumberIn returns nil unless the value is a number. A float counts as the shortest decimal that stands for it.
func (f Field) NumberIn(fields []byte) *big.Rat {
	value := f.In(fields)
	digits := value.Raw
	if value.Type == gjson.String {
		digits = value.Str
	}
	n, _ := new(big.Rat).SetString(digits)
	return n
}

// ChangedTerms returns those of terms that both have, with different values. A wider column changes no number.
func ChangedTerms(terms []Field, sent, now []byte) (changed []string) {
	if bytes.Equal(sent, now) {
		return nil
	}
	for _, f := range terms {
		was, is := f.In(sent), f.In(now)
		if !was.Exists() || !is.Exists() || was.Raw == is.Raw {
			continue
		}
		if f.Number && sameNumber(f.NumberIn(sent), f.NumberIn(now)) {
			continue
		}
		changed = append(changed, f.Key)
	}
	return changed
}

func sameNumber(x, y *big.Rat) bool { return x != nil && y != nil && x.Cmp(y) == 0 }

// OtherTerms reports whether two readings of a row's fields ask for different payments.
func (t *Table) OtherTerms(sent, now []byte) bool { return len(ChangedTerms(t.Terms(), sent, now)) > 0 }
