// Package deploy_test holds the Kubernetes example and the systemd unit to binlane's needs.
package deploy_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/binlane/binlane/internal/config"
)

// slowestStop is what a stop may take beyond executor.timeout.
const slowestStop = 40 * time.Second

type probe struct {
	HTTPGet struct{ Path, Port string } `yaml:"httpGet"`
}

type mount struct {
	Path string `yaml:"mountPath"`
}

type container struct {
	Name  string
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	Liveness  probe   `yaml:"livenessProbe"`
	Readiness probe   `yaml:"readinessProbe"`
	Mounts    []mount `yaml:"volumeMounts"`
}

type manifest struct {
	Kind string
	Data map[string]string
	Spec struct {
		Template struct {
			Spec struct {
				Grace      int `yaml:"terminationGracePeriodSeconds"`
				Containers []container
			}
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// example returns the Deployment, and the configuration that its pods get.
func example(t *testing.T) (manifest, *config.Config) {
	t.Helper()
	file, err := os.Open("kubernetes/binlane.yaml")
	must(t, err)
	defer file.Close()
	kinds := map[string]manifest{}
	for documents := yaml.NewDecoder(file); ; {
		var m manifest
		if err = documents.Decode(&m); errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		kinds[m.Kind] = m
	}
	path := filepath.Join(t.TempDir(), "binlane.yaml")
	must(t, os.WriteFile(path, []byte(kinds["ConfigMap"].Data["binlane.yaml"]), 0o600))
	t.Setenv("MYSQL_DSN", "binlane:password@tcp(mysql:3306)/")
	t.Setenv("ADMIN_TOKEN", "0123456789abcdef0123456789abcdef")
	c, err := config.Load(path)
	must(t, err)
	return kinds["Deployment"], c
}

func TestThePodFitsItsConfiguration(t *testing.T) {
	deployment, c := example(t)
	pod := deployment.Spec.Template.Spec
	if grace := time.Duration(pod.Grace) * time.Second; grace <= c.Executor.Timeout+slowestStop {
		t.Errorf("binlane is killed after %v, but a call may take %v", grace, c.Executor.Timeout)
	}
	if len(pod.Containers) != 1 {
		t.Fatalf("the pod has %d containers, and each but binlane would be stopped during its last calls", len(pod.Containers))
	}
	binlane := pod.Containers[0]
	port := binlane.Ports[0]
	if c.Admin.Listen != fmt.Sprintf(":%d", port.Number) || c.Admin.Token == "" {
		t.Errorf("the pod has port %d, and admin is %+v", port.Number, c.Admin)
	}
	for path, p := range map[string]probe{"/healthz": binlane.Liveness, "/readyz": binlane.Readiness} {
		if p.HTTPGet.Path != path || p.HTTPGet.Port != port.Name {
			t.Errorf("a probe asks %+v, want %s at %s", p.HTTPGet, path, port.Name)
		}
	}
	if !slices.Contains(binlane.Mounts, mount{"/tmp"}) {
		t.Errorf("the mounts %v leave binlane no folder to write in", binlane.Mounts)
	}
}

func TestTheUnitOutwaitsACall(t *testing.T) {
	_, c := example(t)
	unit, err := os.ReadFile("systemd/binlane.service")
	must(t, err)
	found := regexp.MustCompile(`(?m)^TimeoutStopSec=(.+)$`).FindSubmatch(unit)
	if found == nil {
		t.Fatal("the unit has no TimeoutStopSec")
	}
	if grace, err := time.ParseDuration(string(found[1])); err != nil || grace <= c.Executor.Timeout+slowestStop {
		t.Errorf("binlane is killed after %s, but a call may take %v (%v)", found[1], c.Executor.Timeout, err)
	}
}
