package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// dump says where a run that failed stands. Each part that cannot be had gives its error in its place.
func (r *run) dump(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var text strings.Builder
	part := func(title, body string, err error) {
		if err != nil {
			body = err.Error()
		}
		fmt.Fprintf(&text, "--- %s\n%s\n", title, strings.TrimSpace(body))
	}
	table, err := r.readTable(ctx, "TRUE")
	part("the bank's history and the table", fmt.Sprintf("%+v", judge(int(r.app.booked.Load()), table, r.bank)), err)
	for _, states := range []string{"sending,in_doubt,held", "waiting"} {
		listed, err := r.commands.Run(ctx, "list", "--state", states, "--limit", "20")
		part("binlane list --state "+states, listed, err)
	}
	position, err := r.commands.Run(ctx, "position", "show")
	part("binlane position show", position, err)
	checks, err := r.status(ctx)
	part("binlane status", checks, err)
	part("the operator's last refusal", "none", r.operator.refusal)

	for _, instance := range r.instances {
		if instance != nil {
			status, body := instance.Get("/readyz")
			lines := strings.SplitAfter(instance.Log(), "\n")
			part(fmt.Sprintf("process %d as %s, whose /readyz gives %d", instance.PID(), r.login(instance), status), body+"\n"+strings.Join(lines[max(0, len(lines)-10):], ""), nil)
		}
	}
	folder, err := r.keepEvidence()
	part("every process's log, and the bank's and the service's calls", folder, err)
	return text.String()
}

// keepEvidence writes to a folder that outlasts the run.
func (r *run) keepEvidence() (folder string, err error) {
	if folder, err = os.MkdirTemp("", "binlane-faults-evidence-"); err != nil {
		return "", err
	}
	var calls strings.Builder
	for _, call := range r.bank.Calls() {
		fmt.Fprintf(&calls, "%s\tuser %s\t%s\t%d\t%s\n", call.At.Format(time.RFC3339Nano), call.UserID, call.Key, call.Status, call.Ended.Sub(call.At))
	}
	var records strings.Builder
	deliveries, _ := r.shop.service.deliveries()
	for _, d := range deliveries {
		fmt.Fprintf(&records, "%s\t%s\t%s\t%+v\t%s\taccepted %t\t%s\n", d.at.Format(time.RFC3339Nano), d.instance, d.Op, d.change(), d.Version, d.accepted, d.ended.Sub(d.at))
	}
	files := map[string]string{"calls.tsv": calls.String(), "service.tsv": records.String()}
	for i, instance := range r.processes() {
		files[fmt.Sprintf("%03d-process-%d-%s.log", i, instance.PID(), r.login(instance))] = instance.Log()
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			return "", err
		}
	}
	return folder, nil
}
