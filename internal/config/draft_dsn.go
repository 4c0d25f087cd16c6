package config

import (
	"os"

	"github.com/go-sql-driver/mysql"
)

// DSNVariable is the variable from which binlane init takes the DSN, and in which a draft prefers to find it.
const DSNVariable = "MYSQL_DSN"

// DSNExport is the variable that must be set before the file can be read.
type DSNExport struct {
	Variable string `json:"variable"`
	// Value has the word PASSWORD in place of the password.
	Value string `json:"value"`
}

// ReferToDSN returns the variable that the file is to name, or "" if it may hold the
// DSN itself, and what the user must then export, or nil.
func ReferToDSN(text string, dsn *mysql.Config) (variable string, export *DSNExport) {
	// A variable that holds something else would lead the file to another server.
	for variable = DSNVariable; os.Getenv(variable) != ""; variable = "BINLANE_" + variable {
		if os.Getenv(variable) == text {
			return variable, nil
		}
	}
	if dsn.Passwd == "" {
		return "", nil
	}
	shown := dsn.Clone()
	shown.Passwd = "PASSWORD"
	if shown.TLSConfig == "source.tls" {
		shown.TLSConfig = "" // the file has that
	}
	return variable, &DSNExport{Variable: variable, Value: shown.FormatDSN()}
}
