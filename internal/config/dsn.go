package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

const dsnExample = "user:password@tcp(host:3306)/database"

var (
	databaseURLPattern = regexp.MustCompile(`(?i)^(jdbc:)?(mysql|mariadb)[\w+]*://`)
	otherTLSPattern    = regexp.MustCompile(`(?i)ssl|tls`)
)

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
		v.refuseWeakening(dsn)
		return dsn
	}
	v.refuseCutShort()
	if parameters := strings.LastIndex(text, "?"); parameters > strings.LastIndex(text, "/") {
		if _, ok := parseDSN(text[:parameters]); ok {
			v.failf(`a parameter after the "?" is not valid for go-sql-driver/mysql; correct it (tls takes true, false or skip-verify; certificates go under the key tls)`)
			return nil
		}
	}
	v.failf(`this is not a valid DSN; write it as %s, keeping "tcp(...)" and the "/" even without a database`, dsnExample)
	return nil
}

// refuseWeakening fails on parameters that look like TLS, and may go without it.
func (v value) refuseWeakening(dsn *mysql.Config) {
	if dsn.AllowFallbackToPlaintext {
		v.failf("tls=preferred and allowFallbackToPlaintext go on in plaintext if the server has no TLS; remove that parameter, " +
			"since TLS is used whenever it is offered, and to require it add the key tls beside the DSN")
	}
	for name := range dsn.Params {
		if otherTLSPattern.MatchString(name) {
			v.failf("a parameter such as ssl-mode or useSSL is another driver's, and would have no effect; " +
				"remove it, and to require TLS add the key tls beside the DSN")
		}
	}
}

func parseDSN(text string) (dsn *mysql.Config, ok bool) {
	// The driver panics at the parameter "strict", which it once had.
	defer func() {
		if recover() != nil {
			dsn, ok = nil, false
		}
	}()
	dsn, err := mysql.ParseDSN(text)
	// Without the last "/", one in the password makes the rest of it a database's name.
	return dsn, err == nil && slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, dsn.Net) && !strings.Contains(dsn.DBName, "@tcp(")
}
