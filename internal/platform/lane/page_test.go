package lane_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/binlane/binlane/internal/platform/lane"
)

// TestMain fixes the seed, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// head is the nth that was put.
type head struct{ key, due, nth int }

func at(second int) time.Time { return time.Unix(int64(second), 0) }

func TestAPageBehavesAsASortedList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, seconds := rapid.IntRange(1, 6).Draw(t, "size"), rapid.IntRange(0, 5)
		page := lane.NewPage[int, head](size)
		var model []head
		due := func(now int) []head {
			return slices.DeleteFunc(slices.Clone(model), func(h head) bool { return h.due > now })
		}
		puts := 0
		put := func(t *rapid.T) {
			puts++
			h := head{rapid.IntRange(0, 8).Draw(t, "key"), seconds.Draw(t, "due"), puts}
			model = append(slices.DeleteFunc(model, func(old head) bool { return old.key == h.key }), h)
			slices.SortFunc(model, func(a, b head) int { return cmp.Or(a.due-b.due, a.nth-b.nth) })
			if got, want := page.Put(h.key, at(h.due), h), len(model) > size; got != want {
				t.Fatalf("overflowed: got %t, want %t", got, want)
			}
			model = model[:min(len(model), size)]
		}
		t.Repeat(map[string]func(*rapid.T){
			"put":       put,
			"put three": func(t *rapid.T) { put(t); put(t); put(t) },
			"take": func(t *rapid.T) {
				now, limit := seconds.Draw(t, "now"), rapid.IntRange(-1, 7).Draw(t, "limit")
				want := due(now)
				want = want[:max(0, min(limit, len(want)))]
				if got := page.Take(at(now), limit); !slices.Equal(got, want) {
					t.Fatalf("took %v, want %v", got, want)
				}
				model = model[len(want):]
			},
			"": func(t *rapid.T) {
				for now := range 6 {
					if got, want := page.Due(at(now)), len(due(now)); got != want {
						t.Fatalf("%d heads are due at %d, want %d", got, now, want)
					}
				}
				if next, found := page.Next(); found != (len(model) > 0) || found && !next.Equal(at(model[0].due)) {
					t.Fatalf("the next is %v, %t, with the heads %v", next, found, model)
				}
			},
		})
	})
}

// BenchmarkPage passes heads through a full page, each step's worth at a time. Their lanes' next heads are older than the rest.
func BenchmarkPage(b *testing.B) {
	for _, step := range []int{1, 256} {
		b.Run(fmt.Sprint(step, " a step"), func(b *testing.B) {
			const size = 1024
			page, start := lane.NewPage[int, int](size), time.Now()
			for key := range size {
				page.Put(key, start.Add(time.Duration(key)), key)
			}
			for b.Loop() {
				for _, key := range page.Take(start.Add(size), step) {
					page.Put(key, start.Add(time.Duration(key)), key)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*step), "ns/head")
		})
	}
}
