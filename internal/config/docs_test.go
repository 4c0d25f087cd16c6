package config

import (
	"os"
	"strings"
	"testing"
)

// fenced returns the page's first code block in this language.
func fenced(t *testing.T, page, language string) string {
	t.Helper()
	_, rest, opened := strings.Cut(page, "```"+language+"\n")
	block, _, closed := strings.Cut(rest, "```")
	if !opened || !closed {
		t.Fatalf("the page has no %s block", language)
	}
	return block
}

func TestConfigurationPage(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/reference/configuration.md")))
	t.Setenv("MYSQL_DSN", "user:password@tcp(127.0.0.1:3306)/")
	example := fenced(t, page, "yaml")

	c, err := load(t, example)
	if err != nil {
		t.Fatal(err)
	}
	if c.Source.Table != "transfers" || len(c.Executor.HTTP.Outcomes) != 3 {
		t.Errorf("the example gave %+v", c)
	}
	if _, err := load(t, example+"  timeout: 20\n"); err == nil || err.Error()+"\n" != fenced(t, page, "text") {
		t.Errorf("the page's message differs from %v", err)
	}
	for _, k := range allKeys {
		for _, name := range k.valid {
			if key := k.prefix + name; !strings.Contains(page, "\n| `"+key+"` |") && !strings.Contains(page, "\n| `"+key+".") {
				t.Errorf("the table has no row for %s", key)
			}
		}
	}
}

func TestSecurityPage(t *testing.T) {
	example := fenced(t, string(must(os.ReadFile("../../docs/reference/security.md"))), "yaml")
	dir, load := certified(t)
	write(t, dir+"/mysql-ca.pem", string(must(os.ReadFile(dir+"/ca.pem"))))
	for _, name := range []string{"MYSQL_DSN", "KAFKA_PASSWORD", "TOKEN"} {
		t.Setenv(name, "u@tcp(db)/")
	}
	c, err := load(example)
	if err != nil {
		t.Fatal(err)
	}
	got := describeTLS(c.State.DSN.TLS) + ", " + describeTLS(c.Kafka.Security.TLS) + ", " + describeTLS(c.Executor.HTTP.TLS)
	if got != "name=db own CA as client, name=, name= own CA as client" {
		t.Errorf("the example gave %s", got)
	}
}

func TestExecutorPage(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/reference/executor.md")))
	t.Setenv("TOKEN", "t")
	c, err := load(t, minimal[:strings.Index(minimal, "executor:")]+fenced(t, page, "yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if body := bodyOf(t, c); !strings.HasSuffix(fenced(t, page, "http"), "\n\n"+body+"\n") {
		t.Errorf("the page's request does not end in %s", body)
	}
}
