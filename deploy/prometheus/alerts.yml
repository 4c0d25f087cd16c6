# Each process of a pipeline serves the same status, so the rules take the worst of them.
# docs/runbook.md has a section for each alert.
groups:
  - name: binlane
    rules:
      - alert: BinlaneDown
        expr: >-
          (count by (pipeline) (max_over_time(binlane_build_info[1d])) unless count by (pipeline) (binlane_build_info))
          or absent_over_time(binlane_build_info[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No process of {{ $labels.pipeline }} can be scraped."
          runbook: docs/runbook.md#binlanedown

      - alert: BinlaneServerUnreachable
        expr: max by (pipeline, check) (binlane_check_failing{check=~"state|source|kafka"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} cannot use its {{ $labels.check }} server."
          runbook: docs/runbook.md#binlaneserverunreachable

      - alert: BinlaneLoopMissing
        expr: max by (pipeline, check) (binlane_check_failing{check=~"relay|consumer|scheduler"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} has no running {{ $labels.check }}."
          runbook: docs/runbook.md#binlaneloopmissing

      - alert: BinlaneInstanceUnwell
        expr: max by (pipeline) (binlane_check_failing{check="instances"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A process of {{ $labels.pipeline }} is dead or failing."
          runbook: docs/runbook.md#binlaneinstanceunwell

      - alert: BinlaneGap
        expr: max by (pipeline) (binlane_check_failing{check="gap"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The relay of {{ $labels.pipeline }} is halted at a gap."
          runbook: docs/runbook.md#binlanegap

      - alert: BinlaneLagging
        expr: max by (pipeline) (binlane_lag_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The relay of {{ $labels.pipeline }} is {{ $value | humanizeDuration }} behind."
          runbook: docs/runbook.md#binlanelagging

      - alert: BinlaneLedgerStopped
        expr: max by (pipeline) (binlane_check_failing{check="ledger"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "The ledger of {{ $labels.pipeline }} has lost writes, so all calls are stopped."
          runbook: docs/runbook.md#binlaneledgerstopped

      - alert: BinlaneExecutorFailing
        expr: max by (pipeline) (binlane_check_failing{check="executor"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The executor of {{ $labels.pipeline }} cannot be reached, or its calls keep failing."
          runbook: docs/runbook.md#binlaneexecutorfailing

      - alert: BinlaneCallsUnanswered
        expr: sum by (pipeline) (increase(binlane_calls_total{outcome="unknown"}[10m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "Calls of {{ $labels.pipeline }} keep ending without a definite answer."
          runbook: docs/runbook.md#binlanecallsunanswered

      - alert: BinlaneLanesHeld
        expr: max by (pipeline) (binlane_held_lanes) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Users of {{ $labels.pipeline }} wait for an operator: {{ $value }}."
          runbook: docs/runbook.md#binlanelanesheld

      - alert: BinlanePaused
        expr: max by (pipeline, reason) (binlane_pauses{reason=~"operator|destination_paused|repartition"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} is still paused ({{ $labels.reason }})."
          runbook: docs/runbook.md#binlanepaused

      - alert: BinlaneTransfersWaiting
        expr: max by (pipeline) (binlane_oldest_open_wait_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A transfer of {{ $labels.pipeline }} has waited for {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#binlanetransferswaiting

      - alert: BinlaneAuditDiscrepancy
        expr: max by (pipeline, kind) (binlane_audit_discrepancies) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The table and the ledger of {{ $labels.pipeline }} disagree ({{ $labels.kind }})."
          runbook: docs/runbook.md#binlaneauditdiscrepancy

      - alert: BinlaneAuditStale
        expr: >-
          max by (pipeline) (binlane_check_failing{check="audit"}) == 1
          unless max by (pipeline) (binlane_audit_discrepancies) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The short audit of {{ $labels.pipeline }} has stopped, or cannot decide."
          runbook: docs/runbook.md#binlaneauditstale

      - alert: BinlaneRouteFailing
        expr: max by (pipeline, check) (binlane_check_failing{check=~"route .+"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.check }} of {{ $labels.pipeline }} is parked, stopped or behind."
          runbook: docs/runbook.md#binlaneroutefailing

      - alert: BinlaneMessagesFailed
        expr: sum by (pipeline, route) (increase(binlane_route_dropped_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The route {{ $labels.route }} of {{ $labels.pipeline }} has left messages unpublished."
          runbook: docs/runbook.md#binlanemessagesfailed

      - alert: BinlaneExportLate
        expr: max by (pipeline, check) (binlane_check_failing{check=~"export .+"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.check }} of {{ $labels.pipeline }} has a file that is late or held."
          runbook: docs/runbook.md#binlaneexportlate
