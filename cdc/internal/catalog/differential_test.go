package catalog

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the random DDL")
	length = flag.Int("statements", 150, "how many random statements each server must accept")
)

func TestRandomDefinitions(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		b := newBench(t, server)
		b.run("CREATE TABLE parent (id INT PRIMARY KEY)")
		g := &generator{Rand: rand.New(rand.NewPCG(*seed, uint64(b.server.Version))), server: b.server}
		var accepted, refused, reshaped, unknown int
		for accepted < *length && b.failures < 12 {
			if g.IntN(10) == 0 {
				b.names(g.pick("utf8mb4|utf8mb4|utf8mb4|utf8mb4|utf8|latin1|euckr|sjis|gbk|big5|Y:gb18030"))
				b.run(g.settings())
			}
			g.charset, g.columns = b.charset, nil
			if b.truth != nil {
				g.columns = b.truth.Layout.Columns
			}
			failures := b.failures
			for _, text := range g.script() {
				if err := b.send(text); err != nil {
					refused++
					if strings.HasPrefix(text, "CREATE") {
						break
					}
					continue
				}
				accepted++
				for _, e := range b.follow() {
					if e.After != nil && (e.Before == nil || e.Before.Layout != e.After.Layout) {
						reshaped++
					}
				}
			}
			if b.truth != nil && !b.known() {
				unknown++
				if !g.odd {
					b.fail("the layout is unknown: %s", encode(t, b.catalog))
				}
			}
			if b.unreadable || b.truth != nil && (!b.known() || b.failures > failures) {
				b.run("DROP TABLE t")
			}
			// A failed CREATE OR REPLACE drops the table. The log then leaves it open whether CREATE TABLE IF NOT EXISTS does anything.
			if b.truth == nil && !b.catalog.followed[0].Missing {
				b.run("DROP TABLE IF EXISTS t")
			}
		}
		t.Logf("%d statements accepted and %d refused; %d gave a new layout, and %d an unknown one", accepted, refused, reshaped, unknown)
		if reshaped < accepted/3 || unknown > accepted/6 {
			t.Error("too few statements were followed to a new layout")
		}
	}, stack.MariaDB11)
}
