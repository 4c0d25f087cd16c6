package bench

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

// setting is what the figures were measured with.
type setting struct {
	Binlane string   `json:"binlane"`
	Go      string   `json:"go"`
	MySQL   string   `json:"mysql"`
	TLS     bool     `json:"mysql_tls"`
	Kafka   string   `json:"kafka"`
	Peers   []string `json:"peers,omitempty"`
	Java    string   `json:"java,omitempty"`
	Machine string   `json:"machine"`
	Runs    int      `json:"runs"`
	Size    float64  `json:"size"`
	// RoundTrip is the median of a ping to MySQL, if that is behind a proxy.
	RoundTrip float64 `json:"mysql_round_trip_seconds,omitempty"`
}

func describeSetting(ctx context.Context, binary string, o options) (setting, error) {
	version, err := sidecar.Program{Path: binary}.Run(ctx, "--version")
	if err != nil {
		return setting{}, err
	}
	built, err := buildinfo.ReadFile(binary)
	if err != nil {
		return setting{}, err
	}
	return setting{
		Binlane: strings.TrimSpace(version), Go: built.GoVersion, Kafka: stack.KafkaVersion, Machine: describeMachine(), Runs: o.runs, Size: o.size, TLS: o.tls,
	}, nil
}

func describeMachine() string {
	kilobytes, _ := strconv.ParseFloat(strings.TrimSuffix(procValue("meminfo", "MemTotal"), " kB"), 64)
	return fmt.Sprintf("%d cores (%s), %.0f GiB, %s/%s", runtime.NumCPU(), procValue("cpuinfo", "model name"), kilobytes/(1<<20), runtime.GOOS, runtime.GOARCH)
}

func procValue(file, label string) string {
	text, _ := os.ReadFile("/proc/" + file)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == label {
			return strings.TrimSpace(value)
		}
	}
	return "unknown"
}

func (s setting) lines() []string {
	mysql := "MySQL " + s.MySQL
	if s.TLS {
		mysql += " over TLS"
	}
	if s.RoundTrip > 0 {
		mysql += fmt.Sprintf(" %.1f ms away", 1000*s.RoundTrip)
	}
	versions := append([]string{fmt.Sprintf("%s (%s)", s.Binlane, s.Go), mysql, "Apache Kafka " + s.Kafka}, s.Peers...)
	if s.Java != "" {
		versions = append(versions, "Java "+s.Java)
	}
	return []string{strings.Join(versions, ", "), s.Machine + ", shared by the servers, the contender and the bench"}
}

// basis says what a figure stands for.
func (s setting) basis() string {
	text := fmt.Sprintf("Median and range of %d runs.", s.Runs)
	if s.Runs == 1 {
		text = "One run."
	}
	if s.Size != 1 {
		text += fmt.Sprintf(" The works are %g times the size that the targets are for.", s.Size)
	}
	return text
}
