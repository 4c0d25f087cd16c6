package demo

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// listener keeps what the demo tells, and looks at the page once the demo stays.
type listener struct {
	strings.Builder
	look func(page string)
}

func (l *listener) Write(line []byte) (int, error) {
	if found := regexp.MustCompile(`(http://\S+) until you press`).FindSubmatch(line); found != nil {
		l.look(string(found[1]))
	}
	return l.Builder.Write(line)
}

func TestTheDemoEndsWithACleanAuditAndStaysWithTroubles(t *testing.T) {
	stacktest.SkipIfShort(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	told := listener{look: func(link string) {
		page, token, _ := strings.Cut(link, "#token=")
		for id, state := range map[string]string{"361": "in_doubt", "364": "held", "370": "rejected", "373": "booked"} {
			stacktest.Eventually(t, "the page to have "+id+" "+state, func() bool {
				request, err := http.NewRequest(http.MethodGet, page+"api/trace?id="+id, nil)
				if err != nil {
					t.Fatal(err)
				}
				request.Header.Set("Authorization", "Bearer "+token)
				response, err := http.DefaultClient.Do(request)
				if err != nil {
					t.Fatal(err)
				}
				defer response.Body.Close()
				var traced struct{ State string }
				return json.NewDecoder(response.Body).Decode(&traced) == nil && traced.State == state
			})
		}
		interrupt()
	}}
	if err := run(ctx, options{transfers: 300, users: 60, stays: true}, &screen{out: &told, began: time.Now()}); err != nil {
		t.Fatalf("%v\n%s", err, &told)
	}
	story := strings.Join(strings.Fields(told.String()), " ")
	for _, want := range []string{"kill -9", "published 300 records", "paid 360", "lost 0", "paid twice 0", "out of order 0"} {
		if !strings.Contains(story, want) {
			t.Errorf("the demo did not say %q:\n%s", want, &told)
		}
	}
}

func TestAFailedAuditFailsTheDemo(t *testing.T) {
	for _, audit := range []bank.Report{{Lost: 1}, {PaidTwice: 1}, {OutOfOrder: 1}, {Unexpected: 1}, {Overlaps: 1}} {
		var told strings.Builder
		s := &story{screen: &screen{out: &told}}
		if s.judge(audit) == nil || strings.Contains(told.String(), "paid once") {
			t.Errorf("passed with %s", audit)
		}
	}
}
