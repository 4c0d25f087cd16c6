package bench

import (
	"encoding/xml"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func judged(targets ...target) result {
	rates := func(contender string, values ...float64) series {
		s := series{Contender: contender}
		for _, value := range values {
			s.Samples = append(s.Samples, sample{rate: value})
		}
		return s
	}
	done := result{Title: "Q&A <1>", Series: []series{
		rates(binlane, 100, 400, 300), rates(debezium, 10, 100, 50), rates(floor, 800, 800, 900), rates(withRoutes, 90, 380, 310),
	}}
	done.judge(targets)
	return done
}

func TestARatioIsTakenWithinEachRunAndJudgedByItsMedian(t *testing.T) {
	faster := ratio("", rate, binlane, debezium)
	done := judged(faster.atLeast(6), faster.atLeast(6.1), faster.atMost(6), faster.atMost(5.9), faster,
		level("", rate).atLeast(350), ratio("", rate, binlane, usualDesign).atLeast(1), level("", peakMemory).atMost(1))
	var got []string
	for _, v := range done.Verdicts {
		got = append(got, fmt.Sprintf("%s|%s|%s", v.Figure.format(v.unit()), v.Wanted, v.Outcome))
	}
	want := []string{
		"6.00 (4.00 to 10.0)|at least 6|met", "6.00 (4.00 to 10.0)|at least 6.1|MISSED",
		"6.00 (4.00 to 10.0)|at most 6|met", "6.00 (4.00 to 10.0)|at most 5.9|MISSED",
		"6.00 (4.00 to 10.0)||", "300/s (100 to 400)|at least 350/s|MISSED",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestQuantilesLieBetweenTheNearestValues(t *testing.T) {
	for share, want := range map[float64]float64{0: 10, 0.5: 25, 0.99: 127, 1: 130} {
		if got := quantile([]float64{10, 20, 30, 130}, share); math.Abs(got-want) > 1e-9 {
			t.Errorf("quantile %g is %g, want %g", share, got, want)
		}
	}
}

func TestTheChartIsWellFormedAndToScale(t *testing.T) {
	all := report{Results: []result{judged(
		ratio("times as fast", rate, binlane, debezium), ratio("of the floor", rate, binlane, floor), ratio("of itself", rate, withRoutes, binlane),
	)}}
	var text strings.Builder
	if err := all.writeChart(&text); err != nil {
		t.Fatal(err)
	}
	var drawn struct {
		Texts []string `xml:"g>text"`
		Bars  []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"g>g>rect"`
	}
	if err := xml.Unmarshal([]byte(text.String()), &drawn); err != nil {
		t.Fatalf("%v\n%s", err, &text)
	}
	if len(drawn.Bars) != 2 || math.Abs(drawn.Bars[0].Width/drawn.Bars[1].Width-6) > 0.05 {
		t.Errorf("the bars are %v, want two of 6 to 1", drawn.Bars)
	}
	for _, want := range []string{"Q&A <1>: rate", "6.00 times as fast", debezium} {
		if !slices.Contains(drawn.Texts, want) {
			t.Errorf("%q is not among %q", want, drawn.Texts)
		}
	}
}
