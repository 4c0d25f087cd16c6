package column

import (
	"encoding/json"
	"reflect"
	"testing"
)

// storedLayout is in users' checkpoints. Fields may be added to it, but never renamed.
const storedLayout = `{"columns":[{"name":"a","type":"int"},{"name":"b","type":"enum","nullable":true,"unsigned":true,"zerofill":true,` +
	`"length":1,"bytes":2,"scale":3,"charset":"latin1","collation":"latin1_bin","collation_id":47,` +
	`"labels":["x","é"],"labels_inexact":true}],"key":[1,0],"hashed_keys":1}`

func layoutWithEveryField() *Layout {
	return &Layout{Key: []int{1, 0}, HashedKeys: 1, Columns: []Column{{Name: "a", Type: "int"}, {
		Name: "b", Type: "enum", Nullable: true, Unsigned: true, Zerofill: true, Length: 1, Bytes: 2, Scale: 3,
		Charset: "latin1", Collation: "latin1_bin", CollationID: 47, Labels: []string{"x", "é"}, LabelsInexact: true,
	}}}
}

func TestStoredEncodingIsPinned(t *testing.T) {
	encoded, err := json.Marshal(layoutWithEveryField())
	must(t, err)
	if string(encoded) != storedLayout {
		t.Errorf("the layout encodes as\n%s\nwant\n%s", encoded, storedLayout)
	}
	var decoded *Layout
	must(t, json.Unmarshal([]byte(storedLayout), &decoded))
	if !reflect.DeepEqual(decoded, layoutWithEveryField()) {
		t.Errorf("the layout decodes as %+v", decoded)
	}
}

// A field that is added to Column fails this test until it is both pinned and compared.
func TestEqualComparesEveryField(t *testing.T) {
	layout := layoutWithEveryField()
	for field := range reflect.TypeFor[Column]().Fields() {
		other := layoutWithEveryField()
		reflect.ValueOf(&other.Columns[1]).Elem().FieldByIndex(field.Index).SetZero()
		if layout.Equal(other) {
			t.Errorf("Equal ignores %s", field.Name)
		}
	}
	if layout.Equal(&Layout{Columns: layout.Columns}) {
		t.Error("Equal ignores Key")
	}
	if !layout.Equal(layoutWithEveryField()) || layout.Equal(nil) || !(*Layout)(nil).Equal(nil) {
		t.Error("a layout, or nil, does not equal just its like")
	}
}

func TestEqualKnowsOlderNames(t *testing.T) {
	older := &Layout{Columns: []Column{{Type: "geometrycollection"}, {Type: "text", Charset: "utf8", Collation: "utf8_bin"}}}
	newer := &Layout{Columns: []Column{{Type: "geomcollection"}, {Type: "text", Charset: "utf8mb3", Collation: "utf8mb3_bin"}}}
	if !older.Equal(newer) || older.Columns[1].Charset != "utf8" {
		t.Errorf("%+v does not equal %+v, or was changed", older, newer)
	}
}

func TestFind(t *testing.T) {
	layout := &Layout{Columns: []Column{{Name: "Status"}, {Name: "é"}, {Name: "σ"}, {Name: "ς"}}}
	for name, want := range map[string]int{"STATUS": 0, "É": 1, "e": -1, "ς": 3} {
		if got, ok := layout.Find(name); got != want || ok != (want >= 0) {
			t.Errorf("Find(%q) = %d, %t, want %d", name, got, ok, want)
		}
	}
}
