package guess

import (
	"slices"
	"strings"
	"unicode"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

func (t table) rateID(candidate string) rank {
	own := slices.IndexFunc(t.Indexes, func(index dbserver.Index) bool {
		return index.Unique && slices.Equal(index.Columns, []string{candidate})
	})
	switch n := nameOf(candidate); {
	case own < 0 || t.Column(candidate).Nullable:
		return unfit
	case len(t.Layout.Key) == 1 && t.Layout.Columns[t.Layout.Key[0]].Name == candidate:
		return usual
	case len(t.Layout.Key) == 1 || secret(candidate):
		return unfit // no rival to the primary key
	case n.has(keyWords) && n.only(keyWords, transferWords, t.words):
		return good
	}
	return weak
}

func (t table) rateUser(candidate string) rank {
	n := nameOf(candidate)
	switch {
	case n.has(payeeWords, clerkWords, statusWords, kindWords, labelWords) || secret(candidate):
		return unfit
	case slices.Equal(n, name{"user", "id"}):
		return usual
	case n.has(personWords, payerWords) && n.only(personWords, payerWords, fromWords, keyWords):
		return good
	case t.refersToPerson(candidate), n.has(personWords, payerWords) && n.has(keyWords) && n.only(personWords, payerWords, keyWords, transferWords, accountWords, t.words):
		return fair
	case n.has(personWords, payerWords) && n.has(keyWords):
		return weak
	case n.has(accountWords) && (n.has(fromWords) || n.has(of("id"))) && n.only(accountWords, fromWords, keyWords):
		return weak // a bare account_no is more often the payee's
	}
	return unfit
}

func (t table) refersToPerson(candidate string) bool {
	return slices.ContainsFunc(t.ForeignKeys, func(key dbserver.ForeignKey) bool {
		return slices.Equal(key.Columns, []string{candidate}) && nameOf(strings.TrimSuffix(strings.ToLower(key.ParentTable), "s")).has(personWords)
	})
}

func (t table) rateStatus(candidate string) rank {
	n, c := nameOf(candidate), t.Column(candidate)
	plain := n.only(statusWords, stateWords, keyWords, kindWords, transferWords, t.words)
	hasTrigger := slices.ContainsFunc(c.Labels, func(label string) bool { return rateTrigger(label) >= good })
	switch {
	case slices.Equal(n, name{"status"}):
		return usual
	case n.has(of("prev previous old last before")):
		return unfit
	case n.has(statusWords) && plain, hasTrigger && plain:
		return good
	case n.has(stateWords) && plain, hasTrigger:
		return fair
	case n.has(statusWords, of("state")):
		return weak
	}
	return unfit
}

func (t table) rateDue(candidate string) rank {
	n, c := nameOf(candidate), t.Column(candidate)
	switch plain := n.only(dueWords, timeWords, unitWords, transferWords, t.words); {
	case n.has(clerkWords) || !n.has(dueWords) || !holdsTime(c), !plain && !isTime(c):
		return unfit
	case !plain:
		return weak
	case c.Kind() == column.KindDate, !isTime(c):
		return fair
	}
	return good
}

// Fields are the columns that are to leave the database, and those that are not.
type Fields struct {
	Names    []string
	Sureness Sureness
	Why      string
	// Secret may hold secrets, by their names. Others are the rest of those left out.
	Secret, Others []string
}

func (t table) fields(given, candidates, uuids []string, results []Result) Fields {
	f := Fields{Names: []string{}, Sureness: Likely, Why: "named like the parts of a payment"}
	for _, candidate := range candidates {
		switch {
		case slices.ContainsFunc(given, func(name string) bool { return strings.EqualFold(name, candidate) }):
		case secret(candidate):
			f.Secret = append(f.Secret, candidate)
		case slices.ContainsFunc(results, func(r Result) bool { return r.Column == candidate }):
			f.Others = append(f.Others, candidate)
		case given == nil && (t.partOfPayment(candidate) || slices.Contains(uuids, candidate)):
			f.Names = append(f.Names, candidate)
		default:
			f.Others = append(f.Others, candidate)
		}
	}
	if given != nil {
		f.Names, f.Sureness, f.Why = given, Given, ""
	} else if len(f.Names) == 0 {
		f.Sureness, f.Why = Unsure, "no column is named like a part of a payment"
	}
	return f
}

func (t table) partOfPayment(candidate string) bool {
	n, c := nameOf(candidate), t.Column(candidate)
	number := slices.Contains([]column.Kind{column.KindInteger, column.KindDecimal, column.KindFloat}, c.Kind())
	switch {
	case c.Check() != nil, !number && c.Kind() != column.KindText && c.Kind() != column.KindEnum:
		return false // a document or a blob may hold anything
	case n.has(of("key")), strings.ContainsFunc(candidate, func(r rune) bool { return !unicode.IsPrint(r) }):
		return false
	case number && n.has(amountWords):
		return true
	}
	return n.has(amountWords, accountWords, detailWords, payeeWords) &&
		n.only(amountWords, accountWords, detailWords, payeeWords, payerWords, fromWords, personWords, keyWords, labelWords, transferWords)
}
