package executor

import (
	"bytes"
	"slices"
)

// mostFormer bounds the secrets of earlier configurations that are still masked. The oldest go first.
const mostFormer = 128

// Succeed has e mask the secrets of the Executor that it replaces. It must come before e's first request.
func (e *Executor) Succeed(former *Executor) {
	former.rotation.mu.Lock()
	defer former.rotation.mu.Unlock()
	e.inherit(former.rotation.service)
}

// inherit masks another service's secrets and tokens too, since a lookup may tell of a call that had them. s is not in use yet.
func (s *service) inherit(former *service) {
	for _, piece := range slices.Concat(former.inherited, former.secretsInUse()) {
		if !s.secrets.has(piece) && !s.inherited.has(piece) {
			s.inherited = append(s.inherited, piece)
		}
	}
	s.inherited = s.inherited[max(0, len(s.inherited)-mostFormer):]
	hidden, identifiers := s.secrets, s.identifiers
	for _, piece := range s.inherited {
		hidden = hidden.withToken(string(piece))
		if former.identifiers.has(piece) {
			identifiers = identifiers.withToken(string(piece))
		}
	}
	s.mask(hidden, identifiers)
}

func (s *service) mask(hidden, identifiers secrets) {
	s.secrets, s.identifiers = hidden, identifiers
	if s.lookup != nil {
		s.lookup.secrets, s.lookup.identifiers = hidden, identifiers
	}
	if s.tokens != nil {
		s.tokens.secrets = hidden
	}
}

func (s *service) secretsInUse() secrets {
	if s.tokens == nil {
		return s.secrets
	}
	s.tokens.mu.Lock()
	defer s.tokens.mu.Unlock()
	if s.tokens.token == nil {
		return s.secrets
	}
	return s.tokens.token.secrets
}

func (s secrets) has(piece []byte) bool {
	return slices.ContainsFunc(s, func(secret []byte) bool { return bytes.Equal(secret, piece) })
}
