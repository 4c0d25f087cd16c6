package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

const dsnExample = "user:password@tcp(host:3306)/database"

var databaseURLPattern = regexp.MustCompile(`(?i)^(jdbc:)?(mysql|mariadb)[\w+]*://`)

// dsn returns nil if the key is absent. The driver's errors are not passed on: they quote pieces of
// the DSN, and in a malformed one any piece may be the password.
func (v value) dsn() *mysql.Config {
	text, ok := v.scalar("a DSN such as " + dsnExample)
	if !ok {
		return nil
	}
	if databaseURLPattern.MatchString(text) {
		v.failf("this is a URL, not a DSN; write it as %s, with the password unescaped", dsnExample)
		return nil
	}
	if dsn, ok := parseDSN(text); ok {
		return dsn
	}
	if parameters := strings.LastIndex(text, "?"); parameters > strings.LastIndex(text, "/") {
		if _, ok := parseDSN(text[:parameters]); ok {
			v.failf(`a parameter after the "?" is not valid for go-sql-driver/mysql; correct it (tls takes true, false, skip-verify or preferred)`)
			return nil
		}
	}
	v.failf(`this is not a valid DSN; write it as %s, keeping "tcp(...)" and the "/" even without a database`, dsnExample)
	return nil
}

func parseDSN(text string) (dsn *mysql.Config, ok bool) {
	// The driver panics at the parameter "strict", which it once had.
	defer func() {
		if recover() != nil {
			dsn, ok = nil, false
		}
	}()
	dsn, err := mysql.ParseDSN(text)
	return dsn, err == nil && slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, dsn.Net)
}
