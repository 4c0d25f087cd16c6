package export

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/transfer"
)

// Transfer is one attempt that has ended.
type Transfer struct {
	ID, User, Key, Destination string
	State                      transfer.State
	SentAt, EndedAt            time.Time
	// Fields is the JSON object that the call was made from. It is empty if the ledger knows of no call.
	Fields []byte
	// Result is what is kept of its answers, as in attempt.Entry.
	Result []byte
	// Pruned means that retention has removed Fields and Result.
	Pruned bool
}

// cell is one value. The zero cell is null.
type cell struct {
	text string
	// json is the value's form in a record, or "" if that is text as a JSON string.
	json    string
	present bool
}

func textCell(text string) cell { return cell{text: text, present: text != ""} }

func timeCell(at time.Time) cell {
	if at.IsZero() {
		return cell{}
	}
	return textCell(at.UTC().Format("2006-01-02T15:04:05.000000Z"))
}

// column has either a getter of its own, or the name of one of source.fields.
type column struct {
	own   func(*Transfer) cell
	field string
	// isState means that it is the ledger's state, under any name.
	isState bool
	// isResult means that its getter needs what retention removes.
	isResult bool
}

const fieldPrefix = "fields."

var (
	ownNames = []string{"transfer_id", "user_id", "state", "key", "sent_at", "ended_at", "destination"}
	own      = map[string]func(*Transfer) cell{
		"transfer_id": func(t *Transfer) cell { return cell{text: t.ID, present: true} },
		"user_id":     func(t *Transfer) cell { return textCell(t.User) },
		"state":       func(t *Transfer) cell { return textCell(string(t.State)) },
		"key":         func(t *Transfer) cell { return textCell(t.Key) },
		"sent_at":     func(t *Transfer) cell { return timeCell(t.SentAt) },
		"ended_at":    func(t *Transfer) cell { return timeCell(t.EndedAt) },
		"destination": func(t *Transfer) cell { return textCell(t.Destination) },
	}
	renamed = regexp.MustCompile(`^([^=]+)=(.+)$`)
)

// DefaultColumns returns all that a pipeline has. A field with the name of one of binlane's own keeps its prefix.
func DefaultColumns(fields []string, destinations bool) []string {
	names := slices.DeleteFunc(slices.Clone(ownNames), func(name string) bool { return name == "destination" && !destinations })
	for _, field := range fields {
		if own[strings.ToLower(field)] != nil {
			field = fieldPrefix + field
		}
		names = append(names, field)
	}
	return names
}

// choose reads columns such as "amount", "fields.state" and "WON=amount".
func choose(written, fields []string, results Results) (names []string, columns []column, err error) {
	if len(written) == 0 {
		return nil, nil, errors.New("no column is named")
	}
	for _, text := range written {
		name := strings.TrimSpace(text)
		c, found := find(name, fields, results)
		if parts := renamed.FindStringSubmatch(name); !found && parts != nil {
			name = strings.TrimSpace(parts[1])
			c, found = find(strings.TrimSpace(parts[2]), fields, results)
		}
		switch {
		case !found:
			return nil, nil, fmt.Errorf("there is no column %q: use some of %s", text, strings.Join(append(DefaultColumns(fields, true), results.names()...), ", "))
		case slices.Contains(names, name):
			return nil, nil, fmt.Errorf("%q is named twice: give one another name, as in OTHER=%[1]s", name)
		}
		names, columns = append(names, name), append(columns, c)
	}
	return names, columns, nil
}

func find(name string, fields []string, results Results) (column, bool) {
	if get := own[strings.ToLower(name)]; get != nil {
		return column{own: get, isState: strings.EqualFold(name, "state")}, true
	}
	bare := strings.TrimPrefix(name, fieldPrefix)
	if slices.ContainsFunc(fields, func(field string) bool { return strings.EqualFold(field, bare) }) {
		return column{field: bare}, true
	}
	get := results.find(name)
	return column{own: get, isResult: true}, get != nil
}

var errPruned = errors.New("pruned, after state.retention")

// fill reports whether the ledger had each of the chosen fields.
func (l *Layout) fill(cells []cell, t *Transfer) (complete bool, err error) {
	missing := 0
	for i, c := range l.columns {
		cells[i] = cell{}
		if c.own != nil {
			cells[i] = c.own(t)
		} else {
			missing++
		}
	}
	if t.Pruned && (missing > 0 || slices.ContainsFunc(l.columns, func(c column) bool { return c.isResult })) {
		return false, fmt.Errorf("the fields of a transfer that ended at %s are %w: choose a later --since, or --columns without fields",
			t.EndedAt.UTC().Format(time.RFC3339), errPruned)
	}
	for name, value := range gjson.ParseBytes(t.Fields).ForEach {
		for i, c := range l.columns {
			if c.own == nil && strings.EqualFold(c.field, name.Str) {
				cells[i], missing = fieldCell(value), missing-1
			}
		}
	}
	return missing == 0, nil
}

func fieldCell(value gjson.Result) cell {
	switch value.Type {
	case gjson.Null:
		return cell{}
	case gjson.String:
		return cell{text: value.Str, json: value.Raw, present: true}
	}
	return cell{text: value.Raw, json: value.Raw, present: true}
}
