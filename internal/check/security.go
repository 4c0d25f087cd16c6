package check

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/connect"
	"github.com/binlane/binlane/internal/executor"
)

// renewalNotice is how long before a client certificate expires that becomes advice.
const renewalNotice = 14 * day

func over(config *tls.Config) string {
	if config == nil {
		return ""
	}
	return ", over TLS"
}

// checkSecurity judges the settings alone.
func (r *run) checkSecurity() {
	advise := func(check, found, fix string) { r.add(Finding{Check: check, Result: Advice, Found: found, Fix: fix}) }
	shared := r.StateDSN.TLSConfig == r.SourceDSN.TLSConfig && r.StateDSN.Addr == r.SourceDSN.Addr
	judge := func(section string, dsn *mysql.Config) {
		if dsn.TLSConfig == "skip-verify" {
			advise("tls", section+".dsn has tls=skip-verify, so any server can pass for "+dsn.Addr+" and read the password",
				"remove that parameter, and set "+section+".tls.ca_file")
		}
		r.checkRenewal(section, dsn.TLS)
	}
	if judge("source", r.SourceDSN); !shared {
		judge("state", r.StateDSN)
	}
	if r.SourceDSN.TLS != nil && r.StateDSN.TLS == nil && r.StateDSN.Net != "unix" {
		advise("tls", "the source has TLS, but the state, which holds its fields too, goes to "+r.StateDSN.Addr+" in plaintext", "add state.tls")
	}
	security := r.Kafka.Security
	r.checkRenewal("kafka", security.TLS)
	if security.SASL.Mechanism == connect.Plain && security.TLS == nil {
		advise("sasl", "PLAIN without TLS sends the password as it is", "add kafka.tls, or use scram-sha-512")
	}
	r.checkRenewal("executor", r.Call.TLS)
}

// checkRenewal leaves alone a certificate that is made to be short-lived, until its last quarter.
func (r *run) checkRenewal(section string, config *tls.Config) {
	if c := connect.ClientCertificate(config); c != nil && time.Until(c.NotAfter) < min(renewalNotice, c.NotAfter.Sub(c.NotBefore)/4) {
		r.add(Finding{
			Check: "tls", Result: Advice, Found: section + ".tls.cert_file expires at " + c.NotAfter.UTC().Format(time.RFC3339),
			Fix: "replace it and its key; a running binlane takes them up by itself",
		})
	}
}

func (r *run) greetExecutor(ctx context.Context) []executor.Greeting {
	calls, err := executor.New(r.Call)
	if err != nil {
		return nil // there is none, since a configuration holds no other that New refuses
	}
	defer calls.Close()
	return calls.Greet(ctx)
}

func (r *run) checkGreeting(g executor.Greeting) {
	const check = "executor_tls"
	switch {
	case errors.Is(g.Err, connect.ErrSecurity):
		r.failed(check, g.Err)
	case g.Err != nil:
		r.add(Finding{Check: check, Result: Unchecked, Found: g.Err.Error(), Fix: "start the executor, or correct " + g.Key})
	case g.Unmet:
		r.add(Finding{
			Check: check, Result: Advice, Found: g.Address + " asks for a client certificate, and takes the connection without one; it may yet refuse each call",
			Fix: "if it needs one, set executor.tls.cert_file and executor.tls.key_file",
		})
	case g.HTTPS:
		r.ok(check, g.Address+" completes a handshake, with a certificate that is verified")
	}
}

// checkACLs reports whether the topic can be seen. Without that, it seems not to exist.
func (r *run) checkACLs(ctx context.Context, exists bool) (visible bool) {
	const check = "acls"
	if !r.Kafka.Security.Identifies() {
		return true
	}
	allowed, err := r.Kafka.Allowed(ctx, r.Topic.Name, r.Group)
	if err != nil || !allowed.Topic.Known() {
		r.unchecked(check, "Kafka does not say what the account may do")
		return true
	}
	principal := "User:" + r.Kafka.Security.SASL.Username
	if c := connect.ClientCertificate(r.Kafka.Security.TLS); c != nil && r.Kafka.Security.SASL.Mechanism == "" {
		principal = "User:" + c.Subject.String()
	} else if principal == "User:" {
		principal += "ANONYMOUS"
	}
	complete := true
	need := func(kind, name string, has connect.Permissions, operations ...kmsg.ACLOperation) {
		var lacking []string
		for _, operation := range operations {
			if has.Lack(operation) {
				lacking = append(lacking, operation.String())
			}
		}
		if len(lacking) > 0 {
			complete = false
			r.add(Finding{
				Check: check, Result: Wrong, Found: fmt.Sprintf("the account lacks %s on %s %s", strings.Join(lacking, ", "), kind, name),
				Fix: fmt.Sprintf("kafka-acls.sh --bootstrap-server %s --command-config ADMIN.properties --add --allow-principal %s --operation %s --%s %s",
					r.Kafka.Brokers[0], shellWord(principal), strings.Join(lacking, " --operation "), kind, shellWord(name)),
			})
		}
	}
	onTopic := []kmsg.ACLOperation{kmsg.ACLOperationWrite}
	if r.Executes {
		onTopic = append(onTopic, kmsg.ACLOperationRead)
	}
	if !exists && r.history.topic == "" && (!allowed.Cluster.Known() || allowed.Cluster.Lack(kmsg.ACLOperationCreate)) {
		onTopic = append(onTopic, kmsg.ACLOperationCreate)
	}
	if need("topic", r.Topic.Name, allowed.Topic, onTopic...); r.Executes {
		need("group", r.Group, allowed.Group, kmsg.ACLOperationRead)
	}
	if complete {
		r.ok(check, "Kafka denies the account nothing that it needs")
	}
	return !allowed.Topic.Lack(kmsg.ACLOperationDescribe)
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
