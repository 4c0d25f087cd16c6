package feed

import (
	"maps"

	"github.com/tidwall/gjson"
)

// KeyMatcher returns the test for a record's key, as a person types it: the key's JSON, or for a key of one column the value alone.
func KeyMatcher(typed string) func(key []byte) bool {
	var want map[string]string
	if parsed := gjson.Parse(typed); gjson.Valid(typed) && parsed.IsObject() {
		want = textsOf(parsed)
	}
	return func(key []byte) bool {
		got := textsOf(gjson.ParseBytes(key))
		for _, value := range got {
			if len(got) == 1 && value == typed {
				return true
			}
		}
		return want != nil && maps.Equal(got, want)
	}
}

// textsOf does not tell a number from a string, since a BIGINT is written as one.
func textsOf(object gjson.Result) map[string]string {
	texts := map[string]string{}
	for name, value := range object.ForEach {
		texts[name.Str] = value.Raw
		if value.Type == gjson.String {
			texts[name.Str] = value.Str
		}
	}
	return texts
}
