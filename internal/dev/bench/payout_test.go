package bench

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/rig"
)

func TestTheAuditFailsUnlessEachTransferIsPaidOnce(t *testing.T) {
	for problem, ids := range map[string][]int{"": {1, 2}, "1 lost": {1}, "1 paid twice": {1, 2, 2}, "1 out of order": {2, 1}} {
		shared, err := rig.New("bench")
		if err != nil {
			t.Fatal(err)
		}
		r := &bench{Rig: shared}
		t.Cleanup(r.Close)
		paying, err := r.openBank(drainLoad(2), 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, id := range ids {
			pay(t, paying, id)
		}
		if _, err := paying.audit(sample{}); (err == nil) != (problem == "") || !strings.Contains(fmt.Sprint(err), problem) {
			t.Errorf("paying %v gave %v, want %q", ids, err, problem)
		}
	}
}

func pay(t *testing.T, paying payout, id int) {
	t.Helper()
	body := strings.NewReader(fmt.Sprintf(`{"transfer_id":"%d","user_id":"%d"}`, id, paying.batch.user(id)))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, strings.Replace(paying.bank.URL(), "{id}", strconv.Itoa(id), 1), body)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Idempotency-Key", strconv.Itoa(id))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}

func TestTheSpikeHasItsUsersAndItsCallTimes(t *testing.T) {
	spike := spikeLoad(6188).batch
	if users := len(spike.byUser()); users < 3100 || users > 3300 {
		t.Errorf("%d users, want about 3,200", users)
	}
	var sum, logs, squares float64
	for place := range spike.count {
		length := callTime(0, place).Seconds()
		sum, logs, squares = sum+length, logs+math.Log(length), squares+math.Log(length)*math.Log(length)
	}
	count := float64(spike.count)
	mean, sigma := sum/count, math.Sqrt(squares/count-logs*logs/(count*count))
	if math.Abs(mean-0.132) > 0.005 || math.Abs(sigma-0.8) > 0.03 {
		t.Errorf("calls have a mean of %.3f s and a sigma of %.2f", mean, sigma)
	}
}
