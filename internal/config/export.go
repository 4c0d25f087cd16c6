package config

import (
	"net/http"
	"time"

	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/internal/report/export"
)

// readExport opens none of SFTP's files, which only the machine that exports needs to have.
func readExport(v value, c *Config) {
	s := v.section(exportKeys)
	c.Export = export.Settings{
		Timeout:  s.get("timeout").duration(10*time.Minute, span{time.Second, 24 * time.Hour, "1s to 24h"}),
		RetryFor: s.get("retry_for").duration(2*time.Minute, span{0, 24 * time.Hour, "up to 24h, or 0 for one try"}),
		SFTP:     readSFTP(s.get("sftp")),
		HTTP:     readUpload(s.get("http")),
	}
	c.ExportJobs = readExportJobs(s, c)
}

func readSFTP(v value) export.SFTP {
	s := v.section(exportSFTPKeys)
	return export.SFTP{
		KnownHostsFile: s.get("known_hosts_file").path(), KeyFile: s.get("key_file").path(),
		Password: s.get("password").secret("the account's password"), Passphrase: s.get("passphrase").secret("the key's passphrase"),
		Direct: s.get("direct").boolean(), NoManifest: s.get("manifest").choice("true", "true", "false") == "false",
	}
}

func readUpload(v value) export.HTTP {
	s := v.section(exportHTTPKeys)
	return export.HTTP{
		Method: s.get("method").choice("PUT", "PUT", "POST"), Headers: readFixedHeaders(s.get("headers")), TLS: readTLS(s),
		Idempotent: s.get("idempotent").boolean(),
	}
}

// readFixedHeaders is for headers that have no placeholders.
func readFixedHeaders(v value) http.Header {
	entries := v.entries()
	if len(entries) == 0 {
		return nil
	}
	headers := http.Header{}
	for _, e := range entries {
		if e.blank() || !httpclient.IsHeaderName(e.name) {
			// In { }, the rest of a value that holds a comma becomes a key, so the name is not shown.
			value{file: v.file, key: v.key, line: e.line}.failf(`a header has no value, or no valid name; write Name: "value", with the space and the quotes`)
		}
		if headers.Get(e.name) != "" {
			e.failf("the header is already set, in another case; keep one of the two")
		}
		text := e.secret("the header's value")
		if err := httpclient.CheckHeader(e.name, text); err != nil {
			e.failf("%s", err)
		}
		headers.Set(e.name, text)
	}
	return headers
}
