package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
)

const (
	defaultPath  = "binlane.yaml"
	pathVariable = "BINLANE_CONFIG"
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

// Path returns path, or if that is empty $BINLANE_CONFIG, or else binlane.yaml in the working directory.
func Path(path string) string { return cmp.Or(path, os.Getenv(pathVariable), defaultPath) }

// Load reads and checks the file at Path(path). Of several mistakes, it reports one.
func Load(path string) (*Config, error) {
	return configOf(Read(path, false))
}

// parse is Load for a text that is in no file.
func parse(data []byte) (*Config, error) {
	return configOf(parseEdition(&file{}, data))
}

func configOf(edition *Edition, err error) (*Config, error) {
	if err != nil {
		return nil, err
	}
	return edition.Config, nil
}

func parseEdition(file *file, data []byte) (*Edition, error) {
	node, err := file.parseYAML(data)
	if err != nil {
		return nil, err
	}
	(&expansion{file: file}).add(node, 0, 0)
	if file.err != nil {
		return nil, file.err
	}
	root := value{file: file, node: node, line: node.Line}
	edition := &Edition{Config: readConfig(root), path: file.path, forHandler: file.forHandler, settings: map[string]string{}}
	if file.err != nil {
		return nil, file.err
	}
	root.flatten(edition.settings)
	return edition, nil
}

func readFile(path string) ([]byte, error) {
	const nameAnother = "name another with --config FILE or " + pathVariable
	data, err := readAtMost(path, sizeLimit+1)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // the message has the path already
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: the configuration file does not exist; create it with binlane init, or %s", path, nameAnother)
	case err != nil:
		return nil, fmt.Errorf("%s: cannot read the configuration file: %w; make it a readable file, or %s", path, err, nameAnother)
	case len(data) > sizeLimit:
		return nil, fmt.Errorf("%s: the file is over 1 MB, too large for a configuration; %s", path, nameAnother)
	}
	return data, nil
}

func readAtMost(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path) //nolint:gosec // the user names the file
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, limit))
}

func readConfig(v value) *Config {
	root := v.section(rootKeys)
	c := &Config{}
	c.Name = root.required("name", "a name for the pipeline, such as payouts").
		matching("", namePattern, `it goes into topic names and idempotency keys, so use at most 64 letters, digits, "_", "-" and "."`)
	c.Source = readSource(root.required("source", "the section with dsn, table and fields"), hasRoutes(root))
	if !c.HasTransfers() {
		refuseWithoutTransfers(root, "executor", "writeback", "schedule", "audit")
	}
	c.State = readState(root.get("state"), c.Source)
	c.Kafka = readKafka(root.required("kafka", "the section with brokers"), c.Name)
	c.Executor = readExecutor(root.get("executor").orDefaults(), c.Source)
	requireEnding(root.get("executor"), c)
	c.Schedule = readSchedule(root.get("schedule"), c.Source)
	c.Writeback = readWriteback(root.get("writeback"), c)
	c.Audit = readAudit(root.get("audit"))
	readExport(root.get("export"), c)
	c.Admin = readAdmin(root.get("admin"))
	readRoutes(root, c)
	return c
}
