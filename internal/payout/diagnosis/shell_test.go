package diagnosis

import (
	"os/exec"
	"strings"
	"testing"
	"unicode"
)

func TestAShellGivesBinlaneTheIdAsItIs(t *testing.T) {
	ids := []string{
		"42", "", "-5", "--dry-run", "a b", "it's", `"`, `\`, `\'`, "$HOME", "$(echo x)", "`echo x`", "a;b", "a|b&", "*", "~", "#", "!!", "{a,b}", "=x",
		"<b>&amp;", "월세", "line\nbreak", "\t'\\", "\x1b[2J", "\u202e24", "\xff7",
	}
	s := Shell{Flags: []string{"--config", "my file.yaml"}}
	script, want := `binlane() { printf '%s\0' "$@"; }`, ""
	for _, id := range ids {
		command := s.OfferFor("", "retry", id)[0].Command
		if strings.ContainsFunc(command, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%q could steer a terminal", command)
		}
		script, want = script+"\n"+command, want+"--config\x00my file.yaml\x00retry\x00"
		if strings.HasPrefix(id, "-") {
			want += "--\x00"
		}
		want += id + "\x00"
	}
	shell := exec.Command("bash", "-c", script)
	shell.Dir = t.TempDir()
	if got, err := shell.CombinedOutput(); err != nil || string(got) != want {
		t.Errorf("%v\n got %q\nwant %q", err, got, want)
	}
	if fixes := s.OfferFor("", "retry", "41\x00x"); fixes != nil {
		t.Errorf("%s would retry transfer 41", fixes[0].Command)
	}
}
