package column

import (
	"flag"
	"fmt"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"
)

var allCharsets = flag.Bool("charsets.all", false, "try the large character sets on MySQL 8.0 and 9 too")

// TestCharsetsAgreeWithServer tries every code of the legacy character sets, in both directions, except
// that it takes only the ends of GB 18030's supplementary planes, which follow a formula.
func TestCharsetsAgreeWithServer(t *testing.T) { forEachServer(t, testCharsetsAgreeWithServer) }

func testCharsetsAgreeWithServer(t *testing.T, d *database) {
	d = d.with(t, "sql_mode=''")
	d.run(t, "CREATE TABLE bytes (b INT PRIMARY KEY); CREATE TABLE stems (stem VARBINARY(3)); INSERT INTO bytes VALUES (0)")
	for size := 1; size < 256; size *= 2 {
		d.run(t, fmt.Sprintf("INSERT INTO bytes SELECT b + %d FROM bytes", size))
	}
	for _, row := range d.query(t, "SELECT CHARACTER_SET_NAME FROM information_schema.CHARACTER_SETS") {
		name := string(row[0])
		must(t, (&Column{Type: "text", Charset: name}).Check())
		legacy, ok := charsets[name].(*legacyCharset)
		if !ok || legacy.width > 1 && d.is("8.0", "9") && !*allCharsets {
			continue
		}
		t.Run(name, func(t *testing.T) {
			stems := []string{""}
			for lead := 0x80; lead <= 0xFF && legacy.width > 1; lead++ {
				stems = append(stems, string([]byte{byte(lead)}))
				if legacy.width == 3 {
					stems = append(stems, string([]byte{tripleLead, byte(lead)}))
				}
			}
			characters := serverCharacters(t, d, name, stems, 0, 0xFF)
			checkDecode(t, legacy, characters, stems, 0, 0xFF)
			if legacy.width == 4 {
				stems = quadrupleStems()
				maps.Copy(characters, serverCharacters(t, d, name, stems, '0', '9'))
				checkDecode(t, legacy, characters, stems, '0', '9')
			}
			checkEncode(t, legacy, characters)
		})
	}
}

func quadrupleStems() []string {
	stems := []string{"\x90\x30\x81", "\xE3\x32\x9A", "\xE3\x32\x9B", "\x85\x30\x81", "\xFE\x39\xFE"}
	for i := range 4 * 10 * 126 {
		stems = append(stems, string([]byte{byte(0x81 + i/1260), byte('0' + i/126%10), byte(0x81 + i%126)}))
	}
	return stems
}

// serverCharacters maps each code that is a stem and a last byte to the character that the server
// reads in it, if there is one.
func serverCharacters(t *testing.T, d *database, name string, stems []string, first, last int) map[string]rune {
	t.Helper()
	var rows []string
	for _, stem := range stems {
		rows = append(rows, fmt.Sprintf("(X'%x')", stem))
	}
	d.run(t, "DELETE FROM stems; INSERT INTO stems VALUES "+strings.Join(rows, ", "))
	result := d.query(t, fmt.Sprintf(`
		SELECT code, CONVERT(CONVERT(code USING %[1]s) USING utf8mb4)
		FROM (SELECT CONCAT(stem, CHAR(b)) AS code FROM stems, bytes WHERE b BETWEEN %[2]d AND %[3]d) AS codes
		WHERE CAST(CONVERT(code USING %[1]s) AS BINARY) = code AND CHAR_LENGTH(CONVERT(code USING %[1]s)) = 1`,
		name, first, last))
	characters := map[string]rune{}
	for _, row := range result {
		// For a code without a character the server gives '?' or, in big5 and tis620, U+FFFD.
		r, _ := utf8.DecodeRune(row[1])
		if (r != '?' || string(row[0]) == "?") && (r != utf8.RuneError || name == "gb18030") {
			characters[string(row[0])] = r
		}
	}
	return characters
}

func checkDecode(t *testing.T, set charset, characters map[string]rune, stems []string, first, last int) {
	t.Helper()
	var src, got []byte
	for _, stem := range stems {
		if _, whole := characters[stem]; whole {
			continue
		}
		for b := first; b <= last; b++ {
			var ok bool
			src = append(append(src[:0], stem...), byte(b))
			got, ok = set.decode(got[:0], src)
			if want, known := characters[string(src)]; ok != known || ok && string(got) != string(want) {
				t.Fatalf("%X decodes to %+q, %t; the server has %+q, %t", src, got, ok, want, known)
			}
		}
	}
}

func checkEncode(t *testing.T, set charset, characters map[string]rune) {
	t.Helper()
	codes := map[rune][]string{'é': nil, '€': nil, '한': nil, '漢': nil}
	for code, r := range characters {
		codes[r] = append(codes[r], code)
	}
	for r, want := range codes {
		if got, ok := set.encode(nil, r); ok != (len(want) == 1) || ok && string(got) != want[0] {
			t.Fatalf("%U encodes to %X, %t; the server has %X", r, got, ok, want)
		}
	}
}

func TestBrokenUnicodeIsRefused(t *testing.T) {
	for name, values := range map[string][]string{
		"ascii":   {"é"},
		"utf8mb4": {"\xC3", "\xED\xA0\x80"},
		"ucs2":    {"\x00", "\xD8\x3D\xDE\x00"},
		"utf16":   {"\xD8\x3D", "\xD8\x3D\x00a", "\xDE\x00\xD8\x3D"},
		"utf32":   {"\x00\x00a", "\x00\x11\x00\x00", "\x00\x00\xD8\x00"},
	} {
		for _, value := range values {
			if text, ok := charsets[name].decode(nil, []byte(value)); ok {
				t.Errorf("%s %X decodes to %q", name, value, text)
			}
		}
	}
}

func TestAppendUTF8(t *testing.T) {
	for _, c := range []struct{ charset, text, want string }{
		{"euckr", "a\xC8\xAB", "a홍"},
		{"utf8", "한", "한"},
		{"utf8mb4", "😀", "😀"},
		{"euckr", "a\xC8", ""},
		{"utf8mb3", "a😀", ""},
		{"klingon", "a", ""},
	} {
		if got, ok := AppendUTF8([]byte(prefix), []byte(c.text), c.charset); string(got) != prefix+c.want || ok != (c.want != "") {
			t.Errorf("%s %q gives %q, %t, want %q", c.charset, c.text, got, ok, c.want)
		}
	}
}
