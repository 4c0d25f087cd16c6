package guess

import (
	"regexp"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Computed is a value for source.computed. Its Guess is the SQL, and is Unknown if the other table cannot be read.
type Computed struct {
	Name string
	Guess
}

var unfitForComputedName = regexp.MustCompile(`[^\pL\pN_]+`)

// leadsToPayee reports whether a foreign key is named for who is paid, by its columns or its table.
func leadsToPayee(key dbserver.ForeignKey, user string) bool {
	own := nameOf(strings.Join(key.Columns, "_"))
	parent := nameOf(regexp.MustCompile(`ies$`).ReplaceAllString(strings.ToLower(key.ParentTable), "y"))
	for i, word := range parent {
		parent[i] = strings.TrimSuffix(word, "s")
	}
	if slices.Equal(key.Columns, []string{user}) || own.has(fromWords, payerWords, clerkWords) {
		return false
	}
	return own.has(payeeWords) || parent.has(payeeWords) || parent.has(of("bank")) && parent.has(accountWords)
}

// payee returns the parts of a payment that the parent's row has.
func payee(key dbserver.ForeignKey, parent *dbserver.Survey) (values []Computed) {
	p := table{Survey: parent}
	parts := slices.DeleteFunc(p.names(nil, key.ParentColumns...), func(candidate string) bool {
		n := nameOf(candidate)
		wanted := p.partOfPayment(candidate) || p.Column(candidate).Kind() == column.KindText && n.has(of("name nm holder")) && n.only(labelWords, of("full legal"))
		return !wanted || secret(candidate) || n.has(amountWords, of("id memo"))
	})
	isAccount := func(part string) bool { return nameOf(part).has(accountWords) && !nameOf(part).has(labelWords) }
	accounts := len(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return !isAccount(part) }))
	for _, part := range parts {
		selected := "p." + column.QuoteName(part)
		// NULL holds the transfer, which is right only for the one column that says where the money goes.
		if p.Column(part).Nullable && (!isAccount(part) || accounts > 1) {
			selected = "COALESCE(" + selected + ", '')"
		}
		values = append(values, Computed{computedName(key, part), Guess{
			Value:    "(SELECT " + selected + " FROM " + parent.Name + " p WHERE " + join(key, parent) + ")",
			Sureness: Likely, Why: "by the foreign key to " + parent.Table,
		}})
	}
	return values
}

// join leaves a deleted payee out, so that its transfers are held.
func join(key dbserver.ForeignKey, parent *dbserver.Survey) string {
	var conditions []string
	for i, name := range key.Columns {
		conditions = append(conditions, "p."+column.QuoteName(key.ParentColumns[i])+" = t."+column.QuoteName(name))
	}
	for _, l := range source.Lookalikes(parent.Layout) {
		if l.Part == source.PartDeletion && l.Keeps != "" {
			conditions = append(conditions, l.Keeps)
		}
	}
	return strings.Join(conditions, " AND ")
}

// computedName makes payee_account_no of payee_id and account_no.
func computedName(key dbserver.ForeignKey, part string) string {
	stem := slices.DeleteFunc(plainWords(key.Columns[len(key.Columns)-1]), func(word string) bool {
		return slices.Contains(keyWords, word) || slices.Contains(plainWords(part), word)
	})
	whole := []rune(unfitForComputedName.ReplaceAllString(strings.Join(append(stem, strings.ToLower(part)), "_"), "_"))
	return string(whole[:min(len(whole), 60)])
}
