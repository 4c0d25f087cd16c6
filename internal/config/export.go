package config

import (
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/report/export"
)

// readExport opens none of SFTP's files, which only the machine that exports needs to have.
func readExport(v value) export.Settings {
	s := v.section(exportKeys)
	sftp, http := s.get("sftp").section(exportSFTPKeys), s.get("http").section(exportHTTPKeys)
	return export.Settings{
		Timeout:  s.get("timeout").duration(10*time.Minute, span{time.Second, 24 * time.Hour, "1s to 24h"}),
		RetryFor: s.get("retry_for").duration(2*time.Minute, span{0, 24 * time.Hour, "up to 24h, or 0 for one try"}),
		SFTP: export.SFTP{
			KnownHostsFile: sftp.get("known_hosts_file").path(), KeyFile: sftp.get("key_file").path(),
			Password: sftp.get("password").secret("the account's password"), Passphrase: sftp.get("passphrase").secret("the key's passphrase"),
		},
		HTTP: export.HTTP{Method: http.get("method").choice("PUT", "PUT", "POST"), Headers: readFixedHeaders(http.get("headers")), TLS: readTLS(http)},
	}
}

// readFixedHeaders is for headers that have no placeholders.
func readFixedHeaders(v value) (headers map[string]string) {
	for _, e := range v.entries() {
		if e.blank() || !executor.IsHeaderName(e.name) {
			// In { }, the rest of a value that holds a comma becomes a key, so the name is not shown.
			value{file: v.file, key: v.key, line: e.line}.failf(`a header has no value, or no valid name; write Name: "value", with the space and the quotes`)
		}
		for other := range headers {
			if strings.EqualFold(other, e.name) {
				e.failf("the header is already set, in another case; keep one of the two")
			}
		}
		if headers == nil {
			headers = map[string]string{}
		}
		headers[e.name] = e.secret("the header's value")
	}
	return headers
}
