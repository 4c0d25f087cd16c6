package route

import (
	"testing"
	"time"
)

func TestBookmarksStayFewAndReachBackToAnyTime(t *testing.T) {
	var b bookmarks
	first := time.Unix(0, 0)
	now := first
	for ; now.Sub(first) < 48*time.Hour; now = now.Add(bookmarkEvery) {
		b.kept, b.stale = append(b.kept, bookmark{at: now}), nil
		b.thin(now)
	}
	if len(b.kept) > 40 || b.kept[0].at != first {
		t.Fatalf("%d are kept, from %v on", len(b.kept), b.kept[0].at)
	}
	for i, later := range b.kept[1:] {
		if apart := later.at.Sub(b.kept[i].at); apart > now.Sub(later.at) {
			t.Errorf("a loss of %v would repeat %v more", now.Sub(later.at), apart)
		}
	}
}
