package template

import (
	"slices"
	"strings"
)

// Kind is a placeholder's first word.
type Kind string

// The kinds of placeholder.
const (
	ID   Kind = "id"
	User Kind = "user"
	Key  Kind = "key"
	// Field is {fields.NAME}.
	Field Kind = "fields"
	// Answer is {answer.PATH}, or {answer} for the whole text.
	Answer Kind = "answer"
	// Timestamp is the Unix second at which a request is sent.
	Timestamp Kind = "timestamp"
	// Body is the bytes that a request sends.
	Body Kind = "body"
	// Method is a request's, and Path its path and query as they are sent.
	Method Kind = "method"
	Path   Kind = "path"
	// Now is the database server's time. It has no text, since only SQL can give it.
	Now Kind = "now"
)

var kinds = []Kind{ID, User, Key, Field, Answer, Timestamp, Body, Method, Path, Now}

// Filter is what follows "|" in a placeholder, or "".
type Filter string

// The filters. UnixSeconds and UnixMillis are for Now, and Number is for the other kinds.
const (
	Number      Filter = "number"
	UnixSeconds Filter = "unix_seconds"
	UnixMillis  Filter = "unix_millis"
)

// Placeholder names one value.
type Placeholder struct {
	Kind Kind
	// Path is the name of a Field, or the path in an Answer as it was written.
	Path   string
	Filter Filter
}

func (p Placeholder) String() string {
	text := string(p.Kind)
	if p.Path != "" {
		text += "." + p.Path
	}
	if p.Filter != "" {
		text += "|" + string(p.Filter)
	}
	return "{" + text + "}"
}

// Scope says which placeholders may stand in one place.
type Scope struct {
	Kinds []Kind
	// Fields are the names that {fields.NAME} may use.
	Fields []string
}

// With returns a scope that allows these kinds too.
func (s Scope) With(kinds ...Kind) Scope {
	s.Kinds = slices.Concat(s.Kinds, kinds)
	return s
}

func (s Scope) parse(inside string) (p Placeholder, problem string) {
	name, filter, filtered := strings.Cut(inside, "|")
	kind, path, dotted := strings.Cut(name, ".")
	p = Placeholder{Kind: Kind(kind), Path: path, Filter: Filter(filter)}
	wellFormed := p.Kind == Answer || dotted == (p.Kind == Field)
	switch {
	case !wellFormed || !slices.Contains(kinds, p.Kind):
		return p, "unknown placeholder; " + s.advice()
	case !slices.Contains(s.Kinds, p.Kind):
		return p, "this placeholder has no value here; " + s.advice()
	case p.Kind == Field && !slices.Contains(s.Fields, path):
		return p, "the field is not in source.fields or source.computed; add it there, or spell it as it is spelled there"
	case p.Kind == Answer && dotted && !isPath(path):
		return p, "this is not a dotted path; write it as in {answer.result.ref} or {answer.items.0.code}"
	case filtered && p.Kind == Now && p.Filter != UnixSeconds && p.Filter != UnixMillis:
		return p, "unknown filter; {now} takes |unix_seconds or |unix_millis"
	case filtered && p.Kind != Now && p.Filter != Number:
		return p, "unknown filter; the only one is |number"
	}
	return p, ""
}

func (s Scope) advice() string {
	var names []string
	for _, kind := range s.Kinds {
		example := Placeholder{Kind: kind, Path: map[Kind]string{Field: "NAME", Answer: "PATH"}[kind]}
		names = append(names, example.String())
	}
	list := strings.Join(names, ", ")
	if last := len(names) - 1; last > 0 {
		list = strings.Join(names[:last], ", ") + " or " + names[last]
	}
	return "use " + list + ", or write {{} for a literal brace"
}
