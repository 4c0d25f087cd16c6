package main

import (
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/bank"
)

func TestTheDemoEndsWithCleanBooks(t *testing.T) {
	var told strings.Builder
	if err := run(t.Context(), options{transfers: 300, users: 60}, &screen{out: &told, began: time.Now()}); err != nil {
		t.Fatalf("%v\n%s", err, &told)
	}
	story := strings.Join(strings.Fields(told.String()), " ")
	for _, want := range []string{"kill -9", "published 300 records", "paid 360", "lost 0", "paid twice 0", "out of order 0"} {
		if !strings.Contains(story, want) {
			t.Errorf("the demo did not say %q:\n%s", want, &told)
		}
	}
}

func TestWrongBooksFailTheDemo(t *testing.T) {
	for _, books := range []bank.Report{{Lost: 1}, {PaidTwice: 1}, {OutOfOrder: 1}, {Unexpected: 1}, {Overlaps: 1}} {
		var told strings.Builder
		s := &story{screen: &screen{out: &told}}
		if s.judge(books) == nil || strings.Contains(told.String(), "paid once") {
			t.Errorf("passed with %s", books)
		}
	}
}
