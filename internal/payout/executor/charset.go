package executor

import (
	"bytes"
	"cmp"
	"mime"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

var (
	declaredEncodingPattern = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)["']`)
	byteOrderMarks          = map[string]string{"\xef\xbb\xbf": "utf-8", "\xfe\xff": "utf-16be", "\xff\xfe": "utf-16le"}
	// javaLabels are what Java and Windows call the charsets that the web knows by other names.
	javaLabels = map[string]string{"ms949": "euc-kr", "cp949": "euc-kr", "x-windows-949": "euc-kr", "cp932": "shift_jis", "cp936": "gbk", "ms950": "big5"}
)

// garble stands for bytes that are no character in an answer's charset.
const garble = string(utf8.RuneError)

// decode returns the texts that an answer may be, in UTF-8, the likeliest first. There are several if
// its bytes, its XML declaration and its Content-Type disagree, as a server's default charset often makes them.
func decode(body []byte, contentType string) []string {
	if !slices.ContainsFunc(body, dependsOnCharset) {
		return []string{string(body)}
	}
	var labels []string
	if utf8.Valid(body) {
		labels = append(labels, "utf-8")
	}
	if declared := declaredEncodingPattern.FindSubmatch(body); declared != nil {
		labels = append(labels, string(declared[1]))
	}
	if _, parameters, _ := mime.ParseMediaType(contentType); parameters["charset"] != "" {
		labels = append(labels, parameters["charset"])
	}
	if len(labels) == 0 {
		labels = append(labels, "utf-8")
	}
	for mark, label := range byteOrderMarks {
		if rest, marked := bytes.CutPrefix(body, []byte(mark)); marked {
			body, labels = rest, []string{label}
			break
		}
	}
	var texts []string
	for _, label := range labels {
		if text, ok := decodeAs(body, strings.ToLower(label)); ok && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	if clean := slices.DeleteFunc(slices.Clone(texts), isGarbled); len(clean) > 0 {
		return clean
	}
	return texts
}

// dependsOnCharset is true of NUL and ESC too, which UTF-16 and ISO-2022-JP use.
func dependsOnCharset(b byte) bool { return b >= utf8.RuneSelf || b == 0 || b == 0x1b }

// decodeAs fails for a charset that is not known, and for what is no text, such as compressed bytes.
func decodeAs(body []byte, label string) (string, bool) {
	charset, err := htmlindex.Get(cmp.Or(javaLabels[label], label))
	if err != nil || charset == encoding.Replacement {
		return "", false
	}
	text, err := charset.NewDecoder().Bytes(body)
	return string(text), err == nil && !bytes.Contains(text, []byte{0})
}

func isGarbled(text string) bool { return strings.Contains(text, garble) }
