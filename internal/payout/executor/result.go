package executor

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/transfer"
)

// A keptPath is a place in answers whose text someone wants.
type keptPath struct {
	path string
	// steps is nil for the whole text.
	steps                []string
	forOthers, forLookup bool
}

func parseKept(forOthers, forLookup []string) ([]keptPath, error) {
	var kept []keptPath
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(forOthers, forLookup)))) {
		steps, ok := template.SplitPath(path)
		if !ok && path != "" {
			return nil, mistake(notAPath, "keep", path)
		}
		kept = append(kept, keptPath{path, steps, slices.Contains(forOthers, path), slices.Contains(forLookup, path)})
	}
	return kept, nil
}

// result returns Answer.Result.
func result(kept []keptPath, d *document, outcome transfer.Outcome, hidden, identifiers secrets, bearer *token) []byte {
	if len(kept) == 0 {
		return nil
	}
	readings, obstacle := d.read()
	if obstacle != "" {
		return nil
	}
	texts := map[string]*string{}
	for _, k := range kept {
		text, found := readings[0].textAt(k.steps)
		switch {
		case !found:
		case k.forLookup && outcome == transfer.OutcomeAccepted:
			// A job's id may well hold a header's text, such as the merchant's number. Masked or cut, it would name no job.
			if len(text) <= excerptLimit && !isGarbled(text) && (bearer == nil || !strings.Contains(text, bearer.text)) {
				texts[k.path] = &text
			}
		case k.forOthers && (len(text) > excerptLimit || isGarbled(text) || hidden.foundIn([]byte(text), identifiers)):
			texts[k.path] = nil // cut or masked, it would be stored in a row as if the service had said so
		case k.forOthers:
			texts[k.path] = &text
		}
	}
	if len(texts) == 0 {
		return nil
	}
	object, _ := json.Marshal(texts) // strings always encode
	return object
}

// textAt returns the text at a path of a JSON or XML answer, or with no steps the whole text. JSON's null has none.
func (r *reading) textAt(steps []string) (text string, found bool) {
	whole := strings.TrimSpace(r.text)
	switch {
	case steps == nil:
		return whole, whole != ""
	case strings.HasPrefix(whole, "<"):
		text, found, _ = r.findXML(steps)
		return text, found
	}
	value, _ := r.findJSON(steps)
	if value.Type == gjson.String {
		return value.Str, true
	}
	return value.Raw, value.Type != gjson.Null
}
