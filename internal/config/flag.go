package config

import (
	"strings"

	"github.com/go-sql-driver/mysql"
	"go.yaml.in/yaml/v3"

	"github.com/binlane/binlane/internal/platform/connect"
)

// flagValue lets a command-line flag be read by the rules of the file, and with its messages.
func flagValue(flag, text string) value {
	return value{file: &file{}, key: flag, node: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: literally(text)}}
}

// literally keeps text from being read as a reference to the environment.
func literally(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// ParseSource reads the flags --dsn and --table, and those for TLS unless that is nil, as the keys of source are read.
// origin is the flag or the variable that gave the DSN.
func ParseSource(origin, dsnText, tableText string, secured *connect.TLS) (dsn *mysql.Config, schema, table string, err error) {
	v := flagValue(origin, dsnText)
	dsn = v.dsn()
	if v.file.err != nil {
		return nil, "", "", v.file.err
	}
	if secured != nil {
		root, err := v.file.parseYAML([]byte("tls: " + writeTLS(secured)))
		if err != nil {
			return nil, "", "", err
		}
		dsn = secure(value{file: v.file, key: "source", node: root}.section(sourceKeys), dsn)
		if v.file.err != nil {
			return nil, "", "", v.file.err
		}
	}
	v = flagValue("--table", tableText)
	schema, table = readTable(v, dsn.DBName, "source.dsn")
	return dsn, schema, table, v.file.err
}
