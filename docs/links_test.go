// Package docs_test checks that the manual's links lead somewhere, and that the tests which it names exist.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	repository = os.DirFS("..")

	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\p{L}\p{N} _-]`)
	namedTest   = regexp.MustCompile(`\b(?:Test|Fuzz)[A-Z]\w+`)
	testFunc    = regexp.MustCompile(`(?m)^func ((?:Test|Fuzz)\w+)\(`)
)

// files returns the text of each file in the repository whose name ends in suffix, by its path.
func files(t *testing.T, suffix string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, suffix) {
			return nil
		}
		text, err := fs.ReadFile(repository, name)
		texts[name] = string(text)
		return err
	})
	if err != nil || len(texts) == 0 {
		t.Fatalf("found %d files that end in %s: %v", len(texts), suffix, err)
	}
	return texts
}

// anchors returns the names that GitHub gives to the page's headings.
func anchors(page string) []string {
	var names []string
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestEachRelativeLinkLeadsToAFileAndAHeading(t *testing.T) {
	pages := files(t, ".md")
	for name, page := range pages {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, target)
			} else if anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s links to #%s, but %s has only %v", name, anchor, target, anchors(pages[target]))
			}
		}
	}
}

func TestEachTestThatAPageNamesExists(t *testing.T) {
	exists := map[string]bool{}
	for _, source := range files(t, "_test.go") {
		for _, match := range testFunc.FindAllStringSubmatch(source, -1) {
			exists[match[1]] = true
		}
	}
	for name, page := range files(t, ".md") {
		for _, test := range namedTest.FindAllString(page, -1) {
			if !exists[test] {
				t.Errorf("%s names %s, which no package has: give the test that holds its assertions now", name, test)
			}
		}
	}
}
