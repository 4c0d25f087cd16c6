package config

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Edition is a configuration as its file stood at one reading.
type Edition struct {
	*Config
	path       string
	forHandler bool
	// settings has the text under each key, as in executor.outcomes[0].status.
	settings map[string]string
}

// Read is Load for a process that may read the file again. forHandler means that a Go function
// takes the executor's place, so that the section may be left out, and may describe no HTTP call.
func Read(path string, forHandler bool) (*Edition, error) {
	path = Path(path)
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return parseEdition(&file{path: path, forHandler: forHandler}, data)
}

func (v value) flatten(into map[string]string) {
	switch {
	case v.blank():
	case v.node.Kind == yaml.ScalarNode && strings.HasPrefix(v.key, "executor.") && !readOnce.MatchString(v.key):
		into[v.key] = v.node.Value // the executor follows the files that it names
	case v.node.Kind == yaml.ScalarNode:
		into[v.key], _ = v.expand("text", asIs)
	case v.node.Kind == yaml.SequenceNode:
		for _, item := range v.items("a list") {
			item.flatten(into)
		}
	default:
		for _, e := range v.entries() {
			e.flatten(into)
		}
	}
}

// Reload is what a later reading of the file means for a process that began with an Edition.
type Reload struct {
	// Executor is the Edition's, with the file's limits and windows, and its credentials unless CredentialsKept.
	Executor *Executor
	// Ignored are the keys whose change needs a restart, in order.
	Ignored []string
	// CredentialsKept means that the file's may be those of another service, since it changes the call too.
	CredentialsKept bool
}

// Reload reads the file again. The Edition must have an executor.
func (e *Edition) Reload() (Reload, error) {
	next, err := Read(e.path, e.forHandler)
	if err != nil {
		return Reload{}, err
	}
	// The limits of such a file are not for this pipeline's calls.
	switch {
	case next.Name != e.Name:
		return Reload{}, errors.New("name has changed, which needs a restart")
	case next.Executor == nil:
		return Reload{}, errors.New("the file has no executor")
	case next.Source.Columns.Destination != e.Source.Columns.Destination:
		return Reload{}, errors.New("source.columns.destination has changed, which needs a restart")
	}
	r := Reload{Executor: new(*e.Executor), Ignored: needRestart(e.settings, next.settings)}
	r.Executor.takeLimits(next.Executor)
	r.CredentialsKept = slices.ContainsFunc(r.Ignored, func(key string) bool { return strings.HasPrefix(key, "executor.") })
	if !r.CredentialsKept {
		r.Executor.takeCredentials(next.Executor)
	}
	return r, nil
}

func (e *Executor) takeLimits(from *Executor) {
	e.MaxInFlight, e.PerDestination, e.Rate = from.MaxInFlight, from.PerDestination, from.Rate
	e.Closed = from.Closed
	e.HTTP.Connections = from.HTTP.Connections
}

// takeCredentials takes the whole call, in which nothing else differs, but for what other sections put there.
func (e *Executor) takeCredentials(from *Executor) {
	call := from.HTTP
	call.Body, call.Fields, call.Keep = e.HTTP.Body, e.HTTP.Fields, e.HTTP.Keep
	e.HTTP = call
}

var (
	reloadedKey = regexp.MustCompile(`^executor\.(max_in_flight|max_in_flight_per_destination|rate|closed|tls|oauth2|sign|proxy)($|[.\[])`)
	// readOnce are the executor's keys that are no part of a request, and so follow no file.
	readOnce  = regexp.MustCompile(`^executor\.(idempotent|timeout|max_age|lookup\.settle_after)$`)
	headerKey = regexp.MustCompile(`^executor\.(?:lookup\.)?headers\.(.*)`)
	// A header with such a name or placeholder says which call it is, or where it goes.
	callHeader      = regexp.MustCompile(`(?i)^(idempotency-key|content-type|host)$`)
	callPlaceholder = regexp.MustCompile(`(^|[^$])\{(id|user|key|fields|answer)\b`)
)

// needRestart returns the keys that differ and are no limit, window or credential.
func needRestart(was, is map[string]string) (keys []string) {
	all := maps.Clone(was)
	maps.Copy(all, is)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		header := headerKey.FindStringSubmatch(key)
		credential := header != nil && !callHeader.MatchString(header[1]) && !callPlaceholder.MatchString(was[key]+" "+is[key])
		if was[key] != is[key] && !credential && !reloadedKey.MatchString(key) {
			keys = append(keys, key)
		}
	}
	return keys
}
