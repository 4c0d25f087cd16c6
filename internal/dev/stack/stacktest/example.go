package stacktest

import (
	"os"
	"path/filepath"
	"testing"
)

// Example runs an example that needs a server, which go test would only compile, and fails
// unless it prints want. It takes over the standard output, so the test must not be parallel.
func Example(t *testing.T, example func(), want string) {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	stdout := os.Stdout
	os.Stdout = output
	example()
	os.Stdout = stdout
	got, err := os.ReadFile(output.Name())
	if err != nil || string(got) != want {
		t.Errorf("the example printed:\n%s\nwant:\n%s\n%v", got, want, err)
	}
}

// ExampleDatabase sets MYSQL_DSN to an empty database, for an example to read.
func ExampleDatabase(t *testing.T) {
	t.Helper()
	server := MySQL(t)
	t.Setenv("MYSQL_DSN", server.DSN()+Schema(t, Open(t, server)))
}
