package config

import (
	"os"
	"strings"
	"testing"
)

func TestTheDialectsExamples(t *testing.T) {
	secret := t.TempDir() + "/client"
	write(t, secret, "s")
	for _, name := range []string{"API_KEY", "SIGNING_KEY", "PROXY_PASSWORD"} {
		t.Setenv(name, "s")
	}
	example := func(page, heading string) string {
		_, section, _ := strings.Cut(string(must(os.ReadFile("../../docs/reference/"+page))), heading+"\n")
		return strings.TrimPrefix(fenced(t, section, "yaml"), "executor:\n")
	}
	withoutRules, _, _ := strings.Cut(minimal, "  outcomes:")
	for text, want := range map[string]string{
		withoutRules + example("executor.md", "### Forms"):                                                                   "order_no=42&amount=10500.00&",
		withoutRules + example("executor.md", "### XML"):                                                                     `ref="k"><Sum>10500.00</Sum>`,
		minimal + strings.Replace(example("security.md", "## The executor's credentials"), "/run/secrets/client", secret, 1): `"transfer_id":"42"`,
	} {
		if body := bodyOf(t, must(load(t, text))); !strings.Contains(body, want) {
			t.Errorf("got %s, want %s in it", body, want)
		}
	}
}
