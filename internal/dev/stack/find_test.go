package stack

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// bareMachine leaves an empty cache, and a PATH with only these programs, each of which prints its banner.
func bareMachine(t *testing.T, banners map[string]string) (bin string) {
	t.Helper()
	bin = t.TempDir()
	for name, banner := range banners {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\necho '"+banner+"'\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return bin
}

func TestMysqldOnThePathIsEnough(t *testing.T) {
	for _, test := range []struct{ name, installed, wanted string }{
		{"the default series", "8.4.7", ""},
		{"the series asked for", "8.0.33", "8.0"},
		{"another series, when none was asked for", "9.6.0", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			bin := bareMachine(t, map[string]string{"mysqld": "mysqld  Ver " + test.installed + " for Linux on x86_64"})
			got, err := findMysqld(t.Context(), MySQLOptions{Version: test.wanted})
			if want := (mysqld{path: filepath.Join(bin, "mysqld"), version: test.installed}); err != nil || got != want {
				t.Errorf("got %+v and error %v, want %+v", got, err, want)
			}
		})
	}
}

func TestMachineWithoutServersIsToldWhatToInstall(t *testing.T) {
	const (
		installMySQL = "Install one of: micromamba, which then fetches MySQL; MySQL 8.4, with mysqld on the PATH; or Docker."
		installKafka = "Install one of: micromamba, which then fetches Java and Maven; Java 17 or later and Maven, on the PATH; or Docker."
	)
	startMySQL := func(t *testing.T) error {
		_, err := StartMySQL(t.Context(), MySQLOptions{Version: "8.4"})
		return err
	}
	startKafka := func(t *testing.T) error {
		_, err := StartKafka(t.Context())
		return err
	}
	tests := []struct {
		name       string
		banners    map[string]string
		start      func(*testing.T) error
		cause, fix string
	}{
		{"no mysqld", nil, startMySQL, "mysqld is not on the PATH", installMySQL},
		{"MariaDB", map[string]string{"mysqld": "mysqld  Ver 10.11.6-MariaDB"}, startMySQL, "is not MySQL", installMySQL},
		{"another series", map[string]string{"mysqld": "mysqld  Ver 8.40.1"}, startMySQL, "is MySQL 8.40.1", installMySQL},
		{"no Java", nil, startKafka, "java is not on the PATH", installKafka},
		{"old Java", map[string]string{"java": `java version "1.8.0"`}, startKafka, "is not Java 17 or later", installKafka},
		{"no Maven", map[string]string{"java": `openjdk version "21.0.1"`}, startKafka, "mvn is not on the PATH", installKafka},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			bareMachine(t, test.banners)
			err := test.start(t)
			for _, part := range []string{test.cause, "micromamba is not on the PATH", "docker is not on the PATH", test.fix} {
				if err == nil || !strings.Contains(err.Error(), part) {
					t.Errorf("want an error with %q, got: %v", part, err)
				}
			}
		})
	}
}
