package release

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A stamp is what Go has written into a binary, so that an archive is named as its binary names itself.
type stamp struct {
	Version   string
	Committed time.Time
}

func readStamp(binary string) (stamp, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return stamp{}, err
	}
	// Outside a git clone the version is "(devel)", and there is no time.
	s := stamp{Version: strings.Trim(info.Main.Version, "()"), Committed: time.Unix(0, 0)}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			s.Committed, err = time.Parse(time.RFC3339, setting.Value)
		}
	}
	return s, err
}

// shipped are the repository's files that go with the binary.
var shipped = []string{
	"LICENSE", "README.md", "docs/*.md", "docs/*/*", "deploy/kubernetes/*.yaml", "deploy/systemd/*.service", "deploy/prometheus/alerts.yml",
	"deploy/grafana/*.json",
}

func copyShipped(folder string) error {
	for _, pattern := range shipped {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			return fmt.Errorf("no file matches %s", pattern)
		}
		for _, path := range paths {
			if err := copyInto(filepath.Join(folder, filepath.Dir(path)), path); err != nil {
				return err
			}
		}
	}
	return nil
}

// completions are named as each shell looks for them.
var completions = map[string]string{"bash": "binlane", "zsh": "_binlane", "fish": "binlane.fish"}

func writeCompletions(ctx context.Context, binary, folder string) error {
	for shell, name := range completions {
		script, err := output(exec.CommandContext(ctx, binary, "completion", shell))
		if err != nil {
			return err
		}
		if err := write(filepath.Join(folder, shell, name), script); err != nil {
			return err
		}
	}
	return nil
}

// copyLicences copies those of Go and of each module in the target's binary, most of which require that.
func copyLicences(ctx context.Context, target, folder string) error {
	system, architecture, _ := strings.Cut(target, "/")
	const moduleAndFolder = `{{if .Standard}}go {{context.GOROOT}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}`
	list := exec.CommandContext(ctx, "go", "list", "-deps", "-f", moduleAndFolder, "./cmd/binlane")
	list.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture)
	listed, err := output(list)
	if err != nil {
		return err
	}
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(listed)))) {
		module, source, _ := strings.Cut(strings.TrimSpace(line), " ")
		licences, _ := filepath.Glob(filepath.Join(source, "[Ll][Ii][Cc][Ee][Nn][SCsc][Ee]*"))
		notices, _ := filepath.Glob(filepath.Join(source, "NOTICE*"))
		if len(licences) == 0 {
			return fmt.Errorf("%s has no LICENSE file in %s", module, source)
		}
		for _, path := range append(licences, notices...) {
			if err := copyInto(filepath.Join(folder, module), path); err != nil {
				return err
			}
		}
	}
	return nil
}
