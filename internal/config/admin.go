package config

import (
	"net"
	"regexp"
	"strconv"
	"strings"
)

var tokenPattern = regexp.MustCompile(`^[!-~]{1,512}$`)

func readAdmin(v value) Admin {
	const want = "host:port, such as 127.0.0.1:7070, or :7070 for every interface"
	s := v.section(adminKeys)
	listen := s.get("listen")
	address := listen.text("127.0.0.1:7070", want)
	if _, _, ok := splitAddress(address); !ok {
		listen.failf("%s is not an address; write %s", listen.shown(), want)
	}
	token := s.get("token")
	admin := Admin{Listen: address, Token: token.secret("a secret, such as ${ADMIN_TOKEN}")}
	if admin.Token != "" && !tokenPattern.MatchString(admin.Token) {
		token.failf("it goes into a header, so use at most 512 ASCII letters, digits and signs, without spaces; openssl rand -hex 16 makes one")
	}
	return admin
}

func splitAddress(address string) (host string, port uint64, ok bool) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil || strings.ContainsAny(host, " /@") {
		return "", 0, false
	}
	port, err = strconv.ParseUint(digits, 10, 16)
	return host, port, err == nil
}
