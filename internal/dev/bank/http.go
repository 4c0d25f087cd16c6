package bank

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"
)

const maxBodyBytes = 16 << 20

var answers = [...]string{
	paid:     `{"result":"paid"}`,
	rejected: `{"result":"rejected"}`,
	deferred: `{"result":"deferred"}`,
	refused:  `{"result":"refused"}`,
}

func (b *Bank) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		// The request never arrived whole, so there is no call to put in the history.
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var ids struct {
		Transfer string `json:"transfer_id"`
		User     string `json:"user_id"`
	}
	err = json.Unmarshal(body, &ids)
	call := Call{TransferID: r.PathValue("id"), UserID: ids.User, Key: r.Header.Get("Idempotency-Key"), Body: string(body)}
	entry := b.enter(&call)
	if !b.admits(r) {
		b.end(entry, http.StatusUnauthorized)
		answer(w, r, Refuse(http.StatusUnauthorized))
		return
	}
	if err != nil || ids.Transfer != call.TransferID || call.UserID == "" || call.Key == "" {
		b.end(entry, http.StatusBadRequest)
		http.Error(w, "send an Idempotency-Key, and a JSON body with the strings user_id and transfer_id, the latter as in the URL", http.StatusBadRequest)
		return
	}
	answer(w, r, b.execute(call, entry))
}

func answer(w http.ResponseWriter, r *http.Request, action Action) {
	if action.delivery == hung {
		<-r.Context().Done()
	}
	if action.delivery != sent {
		panic(http.ErrAbortHandler) // net/http's way to close the connection with nothing written
	}
	w.Header().Set("Content-Type", "application/json")
	if action.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(wholeSeconds(action.retryAfter)))
	}
	w.WriteHeader(action.status())
	body := answers[action.verdict]
	if action.job != "" {
		body = `{"job":"` + action.job + `"}`
	}
	_, _ = io.WriteString(w, body) // a caller that has left changes nothing
}

// wholeSeconds rounds up.
func wholeSeconds(d time.Duration) int { return int((d + time.Second - 1) / time.Second) }
