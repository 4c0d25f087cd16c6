package config

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// handlerKeys are those of the executor's section that mean something without HTTP.
var handlerKeys = []string{"idempotent", "timeout", "max_in_flight", "max_in_flight_per_destination", "rate", "max_age", "closed"}

// ForHandler reports whether the section describes no HTTP call, and so is for a Go function.
func (e *Executor) ForHandler() bool { return e.HTTP.URL == "" }

// orDefaults makes an empty section of one that a handler's file leaves out.
func (v value) orDefaults() value {
	if v.blank() && v.file.forHandler {
		v.node = &yaml.Node{Kind: yaml.MappingNode}
	}
	return v
}

// describesHTTP reports whether the executor's section has a key that only HTTP uses. It refuses one in a handler's file.
func describesHTTP(s section) bool {
	i := slices.IndexFunc(s.members, func(e entry) bool { return !slices.Contains(handlerKeys, e.name) })
	if i >= 0 && s.file.forHandler {
		s.members[i].failf("this is for an HTTP service, and the handler takes its place; remove the key, or use binlane run")
	}
	return i >= 0
}
