package config

import (
	"net"
	"strconv"
	"strings"
)

func readAdmin(v value) Admin {
	const want = "host:port, such as 127.0.0.1:7070, or :7070 for every interface"
	listen := v.section(adminKeys).get("listen")
	address := listen.text("127.0.0.1:7070", want)
	if _, _, ok := splitAddress(address); !ok {
		listen.failf("%s is not an address; write %s", listen.shown(), want)
	}
	return Admin{Listen: address}
}

func splitAddress(address string) (host string, port uint64, ok bool) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil || strings.ContainsAny(host, " /@") {
		return "", 0, false
	}
	port, err = strconv.ParseUint(digits, 10, 16)
	return host, port, err == nil
}
