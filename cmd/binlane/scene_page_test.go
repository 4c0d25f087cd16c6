package main

import (
	"net/http"

	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

// get asks the admin address with the token that binlane page prints. The process must have been ready once.
func (s *scene) get(p *sidecar.Process, path string) (status int, body string) {
	s.t.Helper()
	if s.token == "" {
		s.token = ask[pageResult](s, "page").Token
	}
	return p.GetWith(path, http.Header{"Authorization": {"Bearer " + s.token}})
}
