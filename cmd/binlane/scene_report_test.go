package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/report/status"
)

// A report leaves out what it could not learn in time, and a relay that has just started is behind for a moment.
// So a test waits for the report that it expects, and never judges a single one.

// awaitWords returns the first text that has all the words.
func (s *scene) awaitWords(read func() string, words ...string) (text string) {
	s.t.Helper()
	found := false
	defer func() {
		if !found {
			s.t.Logf("the last text was:\n%s", text)
		}
	}()
	stacktest.Eventually(s.t, fmt.Sprintf("the words %q", words), func() bool {
		text = read()
		found = !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
		return found
	})
	return text
}

// awaitStatusText waits until binlane status prints the words, and ends with the exit status.
func (s *scene) awaitStatusText(exit int, words ...string) {
	s.t.Helper()
	s.awaitWords(func() string {
		p := s.watch(s.program.Start("status"))
		<-p.Done()
		return fmt.Sprintf("%s%sexit status %d", p.Output(), p.Log(), p.ExitCode())
	}, append(words, fmt.Sprint("exit status ", exit))...)
}

// awaitMetrics returns the first scrape that has all the series.
func (s *scene) awaitMetrics(p *sidecar.Process, series ...string) string {
	s.t.Helper()
	return s.awaitWords(func() string {
		_, scraped := p.Get("/metrics")
		return scraped
	}, series...)
}

// reportOf is empty if the process gives none.
func (s *scene) reportOf(p *sidecar.Process) (report status.Report) {
	s.t.Helper()
	if code, body := s.get(p, "/api/status"); code == http.StatusOK {
		must(s.t, json.Unmarshal([]byte(body), &report))
	}
	return report
}

// statusWatch is one binlane status --watch, which is cheaper than a process for each look.
type statusWatch struct {
	*scene
	process *sidecar.Process
}

func (s *scene) watchStatus() statusWatch {
	return statusWatch{s, s.watch(s.program.Start("status", "--watch", "--json"))}
}

// await returns the first report from now on that is accepted. It passes over one for which the state was too slow, which has no figures.
func (w statusWatch) await(what string, accept func(status.Report) bool) (r status.Report) {
	w.t.Helper()
	seen := len(w.process.Output())
	stacktest.Eventually(w.t, "a status with "+what, func() bool {
		line, _, whole := strings.Cut(w.process.Output()[seen:], "\n")
		if !whole {
			return false
		}
		r, seen = status.Report{}, seen+len(line)+1
		must(w.t, json.Unmarshal([]byte(line), &r))
		return r.Instances != nil && accept(r)
	})
	return r
}
