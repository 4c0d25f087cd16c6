package config

import (
	"cmp"
	"embed"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"unicode"

	"github.com/binlane/binlane/internal/platform/connect"
)

// Draft is a first configuration, as binlane init writes it. Its values are plain text, and any
// that Load would accept are read back as they are.
type Draft struct {
	Name string
	// DSN is written only if there is no DSNVariable to refer to.
	DSN, DSNVariable string
	// TLS is nil for none.
	TLS           *connect.TLS
	Schema, Table string
	Brokers       []string
	// Route is nil for a table of transfers, which the rest describes.
	Route *RouteDraft

	User, Status Noted
	// A Trigger without values is left to be filled in, and the file is refused until then.
	ID, Trigger NotedList
	Computed    []Member
	// Version and Where are left out if they have no value.
	Version, Where Noted
	Plain          []string
	Fields         []string
	// FieldNotes are lines of comment above the fields.
	FieldNotes []string
	// Of the rest, an empty value is left to be filled in.
	Claimed, Succeeded, Rejected Noted
	WithoutClaim                 bool
	// Set has the parts of writeback.set by their names.
	Set map[string][]Member
	// Without Schedules, the schedule is only offered in comments: another system may be moving the booked rows.
	Schedules   bool
	Due, Booked Noted
	// DueFormat is left out if it has no note.
	DueFormat Noted
	NeedsZone bool
	Zone      string
}

// RouteDraft is an outbox or a feed.
type RouteDraft struct {
	Name  string
	Topic Noted

	Outbox bool
	// Roles are an outbox's columns. Without a value, Existing is offered in a comment.
	Roles    []Member
	Existing Noted

	// A feed's Columns and Key are left out if they have no values. OnGap is why sweep is offered in a comment, or "".
	Columns, Key NotedList
	Snapshot     Noted
	OnGap        string
}

// Noted is a value with a comment.
type Noted struct{ Value, Note string }

// NotedList is one value or several, with a comment.
type NotedList struct {
	Values []string
	Note   string
}

// Member is a key of the user's own naming. One that is Open is only offered in a comment.
type Member struct {
	Name string
	Noted
	Open bool
}

//go:embed draft*.yaml.tmpl
var draftFiles embed.FS

var draftTemplate = template.Must(template.New("").Funcs(template.FuncMap{
	"text": writeText, "comment": writeComment, "tls": writeTLS,
	"column":  writeColumn,
	"columns": func(names []string) string { return writeList(names, writeColumn) },
	"texts":   func(texts []string) string { return writeList(texts, writeText) },
	"table": func(schema, table string) string {
		return writeText(writeName(schema, ".") + "." + writeName(table, "."))
	},
}).ParseFS(draftFiles, "*"))

// Render returns the file, and what Load would make of it but for the DSN and an open trigger. Its error is a value that Load would refuse.
func (d Draft) Render() (string, *Config, error) {
	var file, trial strings.Builder
	form := draftTemplate.Lookup("draft.yaml.tmpl")
	if d.Route != nil {
		form = draftTemplate.Lookup("draft_route.yaml.tmpl")
	}
	err := form.Execute(&file, d)
	d.DSN, d.DSNVariable = "/", "" // the variable need not be set yet
	if len(d.Trigger.Values) == 0 {
		d.Trigger.Values = []string{"to be filled in"}
	}
	if err = cmp.Or(err, form.Execute(&trial, d)); err != nil {
		return "", nil, err
	}
	config, err := parse([]byte(trial.String()))
	return file.String(), config, err
}

var (
	plainPattern = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)
	// yamlWordPattern is what some reader of YAML takes for other than text.
	yamlWordPattern = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

func writeText(text string) string {
	if text == "" || plainPattern.MatchString(text) && !yamlWordPattern.MatchString(text) {
		return text
	}
	return strconv.Quote(literally(text)) // YAML has all of Go's escapes
}

func writeColumn(name string) string { return writeText(writeName(name, ",")) }

// writeList writes one value without brackets.
func writeList(values []string, write func(string) string) string {
	written := make([]string, len(values))
	for i, value := range values {
		written[i] = write(value)
	}
	if len(written) < 2 {
		return strings.Join(written, "")
	}
	return "[" + strings.Join(written, ", ") + "]"
}

func writeTLS(t *connect.TLS) string {
	var pairs []string
	for _, pair := range [][2]string{{"ca_file", t.CAFile}, {"cert_file", t.CertFile}, {"key_file", t.KeyFile}, {"server_name", t.ServerName}} {
		if pair[1] != "" {
			pairs = append(pairs, pair[0]+": "+writeText(pair[1]))
		}
	}
	if t.AnyName {
		pairs = append(pairs, "verify_name: false")
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// writeName uses backticks where a name would otherwise be split at the separator, or trimmed.
func writeName(name, separator string) string {
	if strings.ContainsAny(name, "`"+separator) || strings.TrimSpace(name) != name {
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	return name
}

// writeComment keeps a line break in a name from ending the comment.
func writeComment(note string) string {
	return "# " + strings.Join(strings.FieldsFunc(note, func(r rune) bool { return !unicode.IsPrint(r) }), " ")
}
