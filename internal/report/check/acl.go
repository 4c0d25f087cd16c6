package check

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/platform/connect"
)

// aclNeeds is what the account does beside writing to a topic.
type aclNeeds struct {
	// group is "" if it joins none.
	topic, group string
	read, create bool
	// readsBack means that it does without Read, but then cannot see that the topic has what it wrote.
	readsBack bool
}

// access is what Kafka has not denied.
type access struct {
	// visible is false for a topic that seems not to exist, whether or not it does.
	visible  bool
	complete bool
}

func (r *report) checkACLs(ctx context.Context, cluster *connect.Kafka, needs aclNeeds) access {
	const check = "acls"
	found := access{visible: true, complete: true}
	if !cluster.Security.Identifies() {
		return found
	}
	allowed, err := cluster.Allowed(ctx, needs.topic, needs.group)
	if err != nil || !allowed.Topic.Known() {
		r.unchecked(check, "Kafka does not say what the account may do")
		return found
	}
	need := func(kind, name string, has connect.Permissions, operations ...kmsg.ACLOperation) {
		var lacking []string
		for _, operation := range operations {
			if has.Lack(operation) {
				lacking = append(lacking, operation.String())
			}
		}
		if len(lacking) > 0 {
			found.complete = false
			r.add(Finding{
				Check: check, Result: Wrong, Found: fmt.Sprintf("the account lacks %s on %s %s", strings.Join(lacking, ", "), kind, name),
				Fix: allowCommand(cluster, kind, name, lacking...),
			})
		}
	}
	onTopic := []kmsg.ACLOperation{kmsg.ACLOperationWrite}
	if needs.read {
		onTopic = append(onTopic, kmsg.ACLOperationRead)
	}
	if needs.create && (!allowed.Cluster.Known() || allowed.Cluster.Lack(kmsg.ACLOperationCreate)) {
		onTopic = append(onTopic, kmsg.ACLOperationCreate)
	}
	need("topic", needs.topic, allowed.Topic, onTopic...)
	if needs.group != "" {
		need("group", needs.group, allowed.Group, kmsg.ACLOperationRead)
	}
	switch {
	case !found.complete:
	case needs.readsBack && allowed.Topic.Lack(kmsg.ACLOperationRead):
		r.add(Finding{
			Check: check, Result: Advice, Found: "the account lacks READ on topic " + needs.topic,
			Needed: "Read, or a restore or a loss of records can go unnoticed", Fix: allowCommand(cluster, "topic", needs.topic, "READ"),
		})
	default:
		r.ok(check, "Kafka denies the account nothing that it needs")
	}
	found.visible = !allowed.Topic.Lack(kmsg.ACLOperationDescribe)
	return found
}

func allowCommand(cluster *connect.Kafka, kind, name string, operations ...string) string {
	principal := "User:" + cluster.Security.SASL.Username
	if c := connect.ClientCertificate(cluster.Security.TLS); c != nil && cluster.Security.SASL.Mechanism == "" {
		principal = "User:" + c.Subject.String()
	} else if cluster.Security.SASL.Tokens != nil {
		principal += "SUBJECT_OF_THE_TOKEN"
	} else if principal == "User:" {
		principal += "ANONYMOUS"
	}
	return fmt.Sprintf("kafka-acls.sh --bootstrap-server %s --command-config ADMIN.properties --add --allow-principal %s --operation %s --%s %s",
		cluster.Brokers[0], shellWord(principal), strings.Join(operations, " --operation "), kind, shellWord(name))
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
