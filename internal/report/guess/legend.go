package guess

import (
	"regexp"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// legend has what a column's comment says that each of its codes means.
type legend struct {
	codes    []string
	meanings map[string]string
}

var (
	numberCode = regexp.MustCompile(`\B-\d+|\b\d+`)
	// A letter is a code only before a sign, since it could be a word.
	textCode = regexp.MustCompile(`\b[A-Z]?\d+\b|\b([A-Z]{1,2})'?(?: ?[:=]| - |-\pL)`)

	// These match the text between two codes, if it belongs to the first or to the second.
	afterCode  = regexp.MustCompile(`^['"]?(\s*(?:=>|->|[:=：.)-])\s*|\s*)(\pL[^,;/|，；\n(（]*)(?s:.*)$`)
	beforeCode = regexp.MustCompile(`(\pL[\pL _]*?)\s*(?:=>|->|[:=：(])\s*['"]?$`)
	// opensCode is the end of a text that may be the meaning of the next code.
	opensCode = regexp.MustCompile(`\pL\s*[:=：(-]\s*['"]?$`)
	endsWord  = regexp.MustCompile(`\pL\s*$`)
	hasLetter = regexp.MustCompile(`\pL`)
)

// legendOf reads "0: new, 1: ready" and "new=0, ready=1". It is empty unless the whole comment reads in just one of those ways.
func legendOf(c *column.Column, comment string) legend {
	pattern := numberCode
	if c.Kind() == column.KindText || c.Kind() == column.KindEnum {
		pattern = textCode
	}
	var codes, texts []string
	end := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(comment, -1) {
		if len(at) > 2 && at[2] >= 0 {
			at = at[2:]
		}
		codes, texts, end = append(codes, comment[at[0]:at[1]]), append(texts, comment[end:at[0]]), at[1]
	}
	texts = append(texts, comment[end:])
	meanings := meaningsAfter(texts)
	if meanings == nil {
		meanings = meaningsBefore(texts)
	}
	l := legend{meanings: map[string]string{}}
	for i, meaning := range meanings {
		if _, err := c.Literal(codes[i]); err != nil || slices.Contains(l.codes, codes[i]) {
			return legend{}
		}
		l.codes, l.meanings[codes[i]] = append(l.codes, codes[i]), strings.TrimSpace(meaning)
	}
	return l
}

func meaningsAfter(texts []string) (meanings []string) {
	for i, text := range texts[1:] {
		parts := afterCode.FindStringSubmatch(text)
		if parts == nil || i < len(texts)-2 && opensCode.MatchString(text) {
			return nil
		}
		// Without a sign after the code, the words before the first may as well be its meaning.
		if before := texts[0]; strings.TrimSpace(parts[1]) == "" && endsWord.MatchString(before) && !nameOf(before).has(statusWords, stateWords) {
			return nil
		}
		meanings = append(meanings, parts[2])
	}
	return meanings
}

func meaningsBefore(texts []string) (meanings []string) {
	if hasLetter.MatchString(texts[len(texts)-1]) {
		return nil
	}
	for _, text := range texts[:len(texts)-1] {
		parts := beforeCode.FindStringSubmatch(text)
		if parts == nil {
			return nil
		}
		meanings = append(meanings, parts[1])
	}
	return meanings
}

// by makes a rater of labels rate codes by their meanings.
func (l legend) by(rate func(string) rank) func(string) rank {
	return func(code string) rank { return rate(l.meanings[code]) }
}
