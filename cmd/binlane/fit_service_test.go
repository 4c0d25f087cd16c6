package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	signingKey   = "signing-key-canary"
	clientSecret = "client-secret-canary"
	// declinedAmount is in the body of each call that the recipes' service declines.
	declinedAmount = "666"
)

// recipeService speaks each dialect of docs/fit.md, and keeps the bodies that it was sent.
type recipeService struct {
	*httptest.Server
	mu     sync.Mutex
	bodies []string
	asked  map[string]bool
}

func (s *recipeService) calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

// paying serves one dialect. reply gets the call's body and its verdict.
func (s *recipeService) paying(reply func(w http.ResponseWriter, r *http.Request, body, verdict string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a body that is cut short fails the test
		s.mu.Lock()
		s.bodies = append(s.bodies, string(body))
		s.mu.Unlock()
		verdict := "OK"
		if strings.Contains(string(body), declinedAmount) {
			verdict = "DECLINED"
		}
		reply(w, r, string(body), verdict)
	}
}

// serveJob finishes a job when it is asked for the second time.
func (s *recipeService) serveJob(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	job, state := r.PathValue("job"), "running"
	if s.asked[job] {
		state = map[string]string{"OK": "paid", "DECLINED": "declined"}[job]
	}
	s.asked[job] = true
	_, _ = fmt.Fprintf(w, `{"state": %q}`, state)
}

func startRecipeService(t *testing.T) *recipeService {
	s, mux := &recipeService{asked: map[string]bool{}}, http.NewServeMux()
	mux.Handle("POST /pay", s.paying(func(w http.ResponseWriter, _ *http.Request, _, verdict string) {
		_, _ = fmt.Fprintf(w, `{"result": {"code": %q, "ref": "R-1", "message": "no funds"}}`, verdict)
	}))
	mux.Handle("POST /jobs", s.paying(func(w http.ResponseWriter, _ *http.Request, _, verdict string) {
		w.WriteHeader(http.StatusAccepted)
		_, _ = fmt.Fprintf(w, `{"job": %q}`, verdict)
	}))
	mux.HandleFunc("GET /jobs/{job}", s.serveJob)
	mux.Handle("POST /form", s.paying(func(w http.ResponseWriter, r *http.Request, body, verdict string) {
		mac := hmac.New(sha256.New, []byte(signingKey))
		mac.Write([]byte(r.Header.Get("X-Timestamp") + "." + body))
		if r.Header.Get("X-Signature") != hex.EncodeToString(mac.Sum(nil)) {
			t.Error("a form's signature is wrong")
		}
		_, _ = io.WriteString(w, verdict+" 0000\r\n")
	}))
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != clientSecret {
			t.Error("a token was asked for without the secret")
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token": "the-access-token", "token_type": "Bearer", "expires_in": 3600}`)
	})
	mux.Handle("POST /xml", s.paying(func(w http.ResponseWriter, r *http.Request, _, verdict string) {
		if r.Header.Get("Authorization") != "Bearer the-access-token" {
			t.Error("a call lacks the token")
		}
		_, _ = io.WriteString(w, "<reply><code>"+verdict+"</code></reply>")
	}))
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s
}
