package follow

import "testing"

func TestProgressWaitsForTheRecordsBeforeIt(t *testing.T) {
	p := pending[string]{acknowledged: "start"}
	p.add("after one", 1)
	p.add("after three", 3)
	p.add("still after three", 3)
	for acknowledged, want := range []string{"start", "after one", "after one", "still after three", "still after three"} {
		if got := p.latest(uint64(acknowledged)); got != want {
			t.Errorf("with %d acknowledged the progress is %q, want %q", acknowledged, got, want)
		}
	}
}

func TestProgressKeepsUpWithAnOutputThatIsAlwaysBehind(t *testing.T) {
	const behind = 100
	var p pending[uint64]
	for sent := uint64(behind); sent < 100*behind; sent++ {
		p.add(sent, sent)
		acknowledged := sent - behind
		got := p.latest(acknowledged)
		if got > acknowledged || got+behind < acknowledged || len(p.offers) > mostPending {
			t.Fatalf("with %d acknowledged the progress is %d, and %d offers wait", acknowledged, got, len(p.offers))
		}
	}
}
