package gtid_test

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/platform/gtid"
)

const a, b = "3e11fa47-71ca-11e1-9e33-c80aa9429562", "ff80017f-00fe-4081-80e0-000000000001"

func parse(t *testing.T, text string) gtid.Set {
	t.Helper()
	s, err := gtid.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

func TestASetIsReadAsPeoplePasteIt(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "",
		b + ":1-3,\n" + a + ":1-5:6:9\n":  a + ":1-6:9," + b + ":1-3",
		strings.ToUpper(a) + ":Batch:1-2": a + ":batch:1-2",
		a + ":batch:1, " + a + ":1-4":     a + ":1-4:batch:1",
		"0-2-90, 0-1-100,1-1-7,0-1-3":     "0-2-90,0-1-100,1-1-7",
		"0-1-18446744073709551615":        "0-1-18446744073709551615",
	} {
		if got := parse(t, text).String(); got != want {
			t.Errorf("%q is read as %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{a, a + ":", a + ":0", a + ":5-4", a + ":tag", a + ":9223372036854775807", "0-1", "0-1-0", "0-1-5,", a + ":1,0-1-5"} {
		if s, err := gtid.Parse(text); err == nil {
			t.Errorf("%q is read as %q", text, s)
		}
	}
}

func TestHasAll(t *testing.T) {
	for _, c := range []struct {
		set, other string
		want       bool
	}{
		{"", "", true},
		{a + ":1-5", "", true},
		{a + ":1-5", a + ":2-5", true},
		{a + ":1-5:7", a + ":1-7", false},
		{a + ":1-5", a + ":tag:1", false},
		{a + ":1-5", "0-1-1", false},
		{"0-1-100,0-2-200", "0-1-100", true},
		{"0-1-90,0-2-200", "0-1-100", false}, // the promoted replica lacked ten, and used their numbers again
	} {
		if got := parse(t, c.set).HasAll(parse(t, c.other)); got != c.want {
			t.Errorf("%q has all of %q: got %t", c.set, c.other, got)
		}
	}
}

func TestAddingToACloneLeavesItsOriginal(t *testing.T) {
	original := parse(t, a+":1-5")
	clone := original.Clone()
	for _, text := range []string{a + ":6", a + ":8", a + ":7", b + ":tag:2"} {
		id, only := parse(t, text).Only()
		clone.Add(id)
		if !only || id.String() != text || !clone.Has(id) || original.Has(id) {
			t.Errorf("adding %s as %s gave %s, from %s", text, id, clone, original)
		}
	}
	if want := a + ":1-8," + b + ":tag:2"; clone.String() != want {
		t.Errorf("got %s, want %s", clone, want)
	}
	if _, only := original.Only(); only {
		t.Errorf("%s has only one member", original)
	}
}

func TestAMariaDBPositionCoversItsWholeDomain(t *testing.T) {
	got := parse(t, "0-2-150").AcrossServers(parse(t, "0-1-100,0-2-200,0-3-300,1-1-7")).String()
	if want := "0-1-100,0-2-150,0-3-150"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
