package executor

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/payout/template"
)

func parseJSON(text string) (root gjson.Result, obstacle string) {
	if !json.Valid([]byte(text)) {
		return root, "the answer is not valid JSON"
	}
	return gjson.Parse(text), ""
}

// findJSON returns the value at a path, which may not exist, or the obstacle to knowing it.
// gjson's own paths would read wildcards into names, and take the first of two equal names.
func (r *reading) findJSON(steps []string) (value gjson.Result, obstacle string) {
	value, obstacle = r.json.from(r.text, parseJSON)
	for _, step := range steps {
		parent, found, index := value, 0, 0
		if !parent.IsObject() && !parent.IsArray() {
			return gjson.Result{}, obstacle
		}
		value = gjson.Result{}
		parent.ForEach(func(key, child gjson.Result) bool {
			name := key.Str
			if parent.IsArray() {
				name = strconv.Itoa(index)
				index++
			}
			if name == step {
				value = child
				found++
			}
			return true
		})
		if found > 1 {
			return gjson.Result{}, "the answer has the same name twice in one object"
		}
	}
	return value, ""
}

func jsonCondition(steps []string, want string) condition {
	return func(r *reading) (bool, string) {
		value, obstacle := r.findJSON(steps)
		switch value.Type {
		case gjson.String:
			return sameText(value.Str, want)
		case gjson.Number:
			return template.SameNumber(value.Raw, want), ""
		case gjson.True, gjson.False, gjson.Null:
			return value.Exists() && strings.EqualFold(value.Raw, want), obstacle
		case gjson.JSON:
		}
		return false, ""
	}
}
