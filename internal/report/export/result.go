package export

import (
	"slices"
	"strconv"
	"strings"

	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/transfer"
)

const setPrefix = "set."

// Results says what the configuration keeps of answers. None of its columns is among the default ones.
type Results struct {
	Set         source.Set
	LookupPaths []string
}

func (r Results) paths() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(r.Set.AnswerPaths(), r.LookupPaths...))))
}

func (r Results) names() (names []string) {
	for _, name := range r.Set.Columns() {
		names = append(names, setPrefix+name)
	}
	for _, path := range r.paths() {
		names = append(names, strings.Trim(template.Placeholder{Kind: template.Answer, Path: path}.String(), "{}"))
	}
	return names
}

// find returns the getter of a column such as "bank_ref", "set.bank_ref" or "answer.result.ref", or nil.
func (r Results) find(name string) func(*Transfer) cell {
	answer, err := template.Parse("{"+name+"}", template.Scope{Kinds: []template.Kind{template.Answer}})
	if p, sole := answer.Sole(); err == nil && sole && slices.Contains(r.paths(), p.Path) {
		return func(t *Transfer) cell { return expanded(&answer, t) }
	}
	name = strings.TrimPrefix(name, setPrefix)
	values := map[transfer.State]*template.Template{}
	for state, status := range map[transfer.State]source.Status{transfer.StateSucceeded: source.StatusSucceeded, transfer.StateRejected: source.StatusRejected} {
		for _, a := range r.Set.With(status) {
			if strings.EqualFold(a.Column, name) {
				values[state] = a.Value
			}
		}
	}
	if len(values) == 0 {
		return nil
	}
	return func(t *Transfer) cell { return expanded(values[t.State], t) }
}

// expanded goes by the ledger alone, so a line is the same before and after its writeback. {now} is therefore when the transfer ended.
func expanded(value *template.Template, t *Transfer) cell {
	if value == nil {
		return cell{}
	}
	known := template.Values{ID: t.ID, User: t.User, Key: t.Key, Fields: t.Fields, Answer: t.Result}
	var text strings.Builder
	text.WriteString(value.Literals[0])
	for i, p := range value.Placeholders {
		var piece string
		var err error
		switch {
		case p.Filter == template.UnixSeconds:
			piece = strconv.FormatInt(t.EndedAt.Unix(), 10)
		case p.Filter == template.UnixMillis:
			piece = strconv.FormatInt(t.EndedAt.UnixMilli(), 10)
		case p.Kind == template.Now:
			piece = timeCell(t.EndedAt).text
		default:
			piece, err = known.Text(p)
		}
		if err != nil {
			return cell{}
		}
		text.WriteString(piece + value.Literals[i+1])
	}
	return cell{text: text.String(), present: true}
}
