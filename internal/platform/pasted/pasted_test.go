package pasted_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/binlane/binlane/internal/platform/pasted"
)

func inUTF16(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func TestAListReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, list := range []string{
		"17\n김-8\n",
		"17\r\n김-8",
		"17\r김-8\r",
		"\ufeff17\n\n \t\n\ufeff김-8\n\n",
		"\t17\u00a0\n\u200e김-8\u200b \n17\n'17'\n",
		"\"17\"\r\n\"\"\r\n“김-8”\r\n",
		"=\"17\"\n ‘김-8’ \n",
		inUTF16(unicode.LittleEndian, unicode.UseBOM, "17\r\n김-8\r\n"),
		inUTF16(unicode.BigEndian, unicode.UseBOM, "17\r\n김-8\r\n"),
	} {
		items, err := pasted.Read(strings.NewReader(list))
		if err != nil || len(items) != 2 || items[0] != (pasted.Item{Text: "17", Line: 1}) || items[1].Text != "김-8" {
			t.Errorf("%q gave %+v, %v", list, items, err)
		}
	}
}

func TestQuotesKeepWhatIsInsideThem(t *testing.T) {
	for written, want := range map[string]string{`" a b "`: " a b ", `"a""b"`: `a"b`, `"'a'"`: "'a'", `"`: `"`, `o'neil`: `o'neil`, `"a\b"`: `a\b`} {
		if got := pasted.Bare(written); got != want {
			t.Errorf("%s is %q, want %q", written, got, want)
		}
	}
}

func TestABadLineIsNamedByItsNumber(t *testing.T) {
	var many strings.Builder
	for id := range 100_001 {
		fmt.Fprintln(&many, id)
	}
	for list, want := range map[string]string{
		"1\r\n\r\n2\t100.00\r\n":           "line 3 has several columns",
		"1\nJos\xe9\n":                     "line 2 is not text in UTF-8",
		"1\r2\x1b[2J\r":                    "line 2 holds a control character",
		"1\n" + strings.Repeat("7", 1<<20): "line 2 is over 2048 bytes",
		many.String():                      "line 100001 is past the limit",
		inUTF16(unicode.LittleEndian, unicode.IgnoreBOM, "17\r\n"): "line 1 is not text in UTF-8",
	} {
		if items, err := pasted.Read(strings.NewReader(list)); items != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %d items and %v, want %q", list, len(items), err, want)
		}
	}
	if _, err := pasted.Read(rand.Reader); err == nil || !strings.Contains(err.Error(), "over 16 MB") {
		t.Errorf("a list without an end gave %v", err)
	}
}
