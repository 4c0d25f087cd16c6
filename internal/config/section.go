package config

import (
	"slices"
)

// keys lists what one kind of mapping may hold.
type keys struct {
	prefix string
	valid  []string
}

var (
	rootKeys   = keys{valid: []string{"name", "source", "state", "kafka", "executor", "writeback", "schedule", "audit", "export", "admin", "outboxes", "feeds"}}
	sourceKeys = keys{prefix: "source.", valid: []string{"dsn", "tls", "table", "columns", "trigger", "where", "plain_columns", "fields", "computed", "final", "existing", "on_gap"}}
	columnKeys = keys{prefix: "source.columns.", valid: []string{"id", "user", "status", "destination", "version"}}
	stateKeys  = keys{prefix: "state.", valid: []string{"dsn", "tls", "schema", "retention"}}
	kafkaKeys  = keys{
		prefix: "kafka.",
		valid:  []string{"brokers", "topic", "group", "partitions", "replication_factor", "session_timeout", "tls", "sasl"},
	}
	executorKeys = keys{
		prefix: "executor.",
		valid: []string{
			"url", "method", "headers", "format", "body", "oauth2", "sign", "proxy", "outcomes", "idempotent", "lookup", "timeout",
			"max_in_flight", "max_in_flight_per_destination", "rate", "max_age", "closed", "tls",
		},
	}
	oauth2Keys     = keys{prefix: "executor.oauth2.", valid: []string{"token_url", "client_id", "client_secret", "scopes", "params"}}
	signKeys       = keys{prefix: "executor.sign.", valid: []string{"header", "secret", "message", "prefix", "algorithm", "encoding", "secret_encoding"}}
	ruleKeys       = keys{prefix: "executor.outcomes[].", valid: []string{"status", "json", "xml", "text", "as", "new_key"}}
	windowKeys     = keys{prefix: "executor.closed[].", valid: []string{"destination", "from", "until", "days", "time_zone"}}
	lookupKeys     = keys{prefix: "executor.lookup.", valid: []string{"url", "headers", "outcomes", "settle_after"}}
	lookupRuleKeys = keys{prefix: "executor.lookup.outcomes[].", valid: ruleKeys.valid}
	writebackKeys  = keys{prefix: "writeback.", valid: []string{"claimed", "without_claim", "succeeded", "rejected", "set"}}
	setKeys        = keys{prefix: "writeback.set.", valid: []string{"always", "succeeded", "rejected"}}
	scheduleKeys   = keys{prefix: "schedule.", valid: []string{"from", "due", "due_format", "time_zone", "every"}}
	auditKeys      = keys{prefix: "audit.", valid: []string{"every", "ignore", "done", "cancelled"}}
	exportKeys     = keys{prefix: "export.", valid: []string{"timeout", "retry_for", "sftp", "http", "jobs"}}
	exportSFTPKeys = keys{prefix: "export.sftp.", valid: []string{"known_hosts_file", "key_file", "passphrase", "password", "direct", "manifest"}}
	exportHTTPKeys = keys{prefix: "export.http.", valid: []string{"method", "headers", "idempotent", "tls"}}
	adminKeys      = keys{prefix: "admin.", valid: []string{"listen", "token"}}

	outboxKeys       = keys{prefix: "outboxes[].", valid: []string{"name", "table", "topic", "columns", "statuses", "time_zone", "existing", "on_gap", "targets"}}
	outboxColumnKeys = keys{
		prefix: "outboxes[].columns.",
		valid:  []string{"id", "message_id", "type", "topic", "key", "payload", "time", "status", "failures", "sent_at", "failed_at", "remark"},
	}
	outboxStatusKeys = keys{prefix: "outboxes[].statuses.", valid: []string{"waiting", "done", "failed", "excluded"}}
	feedKeys         = keys{
		prefix: "feeds[].",
		valid:  []string{"name", "table", "topic", "columns", "rename", "key", "when_changed", "values", "snapshot", "tombstones", "on_gap", "targets"},
	}
	targetKeys         = keys{prefix: "feeds[].targets[].", valid: []string{"name", "http", "rabbitmq", "redis", "mysql"}}
	targetHTTPKeys     = keys{prefix: "feeds[].targets[].http.", valid: []string{"url", "method", "headers", "timeout", "max_in_flight", "tls", "moved_from"}}
	targetRabbitMQKeys = keys{prefix: "feeds[].targets[].rabbitmq.", valid: []string{"url", "exchange", "routing_key", "timeout", "tls", "moved_from"}}
	targetRedisKeys    = keys{prefix: "feeds[].targets[].redis.", valid: []string{"url", "stream", "channel", "timeout", "tls", "moved_from"}}
	targetMySQLKeys    = keys{prefix: "feeds[].targets[].mysql.", valid: []string{"dsn", "table", "tls"}}

	pipelineKeys = []keys{
		rootKeys, sourceKeys, columnKeys, finalKeys, stateKeys, kafkaKeys, executorKeys, oauth2Keys, signKeys, ruleKeys, windowKeys, lookupKeys, writebackKeys, setKeys, scheduleKeys, auditKeys, adminKeys,
		exportKeys, exportSFTPKeys, exportHTTPKeys, exportJobKeys, saslKeys, saslOAuth2Keys, tlsKeys("source"),
	}
	routeKeys = []keys{outboxKeys, outboxColumnKeys, outboxStatusKeys, feedKeys, targetKeys, targetHTTPKeys, targetRabbitMQKeys, targetRedisKeys, targetMySQLKeys}
	allKeys   = slices.Concat(pipelineKeys, routeKeys)
)

// A section is a mapping whose keys are all valid.
type section struct {
	value
	members []entry
}

func (v value) section(k keys) section {
	v.refuseSplitSecret(k)
	s := section{v, v.entries()}
	for _, e := range s.members {
		if !slices.Contains(k.valid, e.name) && v.file.err == nil {
			e.failf("unknown key; %s", k.advice(e.name))
		}
	}
	return s
}

func (s section) get(name string) value {
	for _, e := range s.members {
		if e.name == name {
			return e.value
		}
	}
	return value{file: s.file, key: s.keyOf(name), line: s.line}
}

// required is get for a key without a default. what says what belongs there.
func (s section) required(name, what string) value {
	v := s.get(name)
	if v.blank() {
		v.failf("required, but not set; add %s", what)
	}
	return v
}
