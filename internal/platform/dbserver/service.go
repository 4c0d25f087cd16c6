package dbserver

import (
	"net"
	"strings"
)

// Service is a managed service that purges the binlog by rules of its own.
type Service int

// The services.
const (
	NoService Service = iota // or one that binlane does not know
	AmazonRDS                // with Aurora
	Azure
	CloudSQL
)

// Service goes by the settings that a service adds to its servers, which show through any tunnel or alias, and by the address.
func (s *Server) Service(address string) Service {
	host, _, _ := net.SplitHostPort(strings.ToLower(address))
	version := s.Setting("version")
	switch {
	case strings.Contains(s.Setting("basedir"), "rdsdbbin"), s.hasSettingLike("aurora_"):
		return AmazonRDS
	case s.hasSettingLike("aad_auth_"), s.hasSettingLike("azure_"), strings.Contains(version, "-azure"), strings.HasSuffix(host, ".database.azure.com"):
		return Azure
	case s.hasSettingLike("cloudsql_"), strings.Contains(version, "-google"):
		return CloudSQL
	}
	return NoService
}

func (s *Server) hasSettingLike(prefix string) bool {
	for name := range s.settings {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
