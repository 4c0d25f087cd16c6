# For promtool test rules.
rule_files: [alerts.yml]

tests:
  - name: a healthy pipeline, with a short outage, a short pause and one lost answer
    interval: 1m
    input_series:
      - {series: 'binlane_build_info{pipeline="p"}', values: 1x40}
      - {series: 'binlane_check_failing{pipeline="p", check="kafka"}', values: 0 1 1 0x37}
      - {series: 'binlane_check_failing{pipeline="p", check="audit"}', values: 0x40}
      - {series: 'binlane_lag_seconds{pipeline="p"}', values: 1 61 120 1x37}
      - {series: 'binlane_pauses{pipeline="p", reason="operator"}', values: 1x20 0x19}
      - {series: 'binlane_calls_total{pipeline="p", outcome="unknown"}', values: 0 1x39}
      - {series: 'binlane_calls_total{pipeline="p", outcome="succeeded"}', values: 0+100x40}
      - {series: 'binlane_held_lanes{pipeline="p"}', values: 0 1 1 0x37}
      - {series: 'binlane_oldest_open_wait_seconds{pipeline="p"}', values: 800x40}
      - {series: 'binlane_oldest_wait_seconds{pipeline="p"}', values: 800+60x40}
      - {series: 'binlane_closed_destinations{pipeline="p"}', values: 1x40}
      - {series: 'binlane_check_failing{pipeline="p", check="route orders/crm"}', values: 0 1 1 1 0x36}
      - {series: 'binlane_route_dropped_total{pipeline="p", route="events"}', values: 2x40}
      - {series: 'binlane_audit_discrepancies{pipeline="p", kind="never_seen"}', values: 0x40}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[40m])', eval_time: 40m, exp_samples: []}

  - name: one of two pipelines is gone
    interval: 1m
    input_series:
      - {series: 'binlane_build_info{pipeline="p"}', values: 1x20}
      - {series: 'binlane_build_info{pipeline="gone"}', values: 1 1 stale}
    alert_rule_test:
      - eval_time: 5m
        alertname: BinlaneDown
        exp_alerts:
          - exp_labels: {pipeline: gone, severity: critical}
            exp_annotations: {summary: No process of gone can be scraped., runbook: docs/runbook.md#binlanedown}

  - name: nothing was ever scraped
    interval: 1m
    input_series: [{series: up, values: 0x5}]
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 5m, exp_samples: [{labels: '{alertname="BinlaneDown"}', value: 1}]}

  - name: everything is wrong, and two instances that say so raise each alert once
    interval: 1m
    input_series:
      - {series: 'binlane_build_info{pipeline="p"}', values: 1x40}
      - {series: 'binlane_check_failing{pipeline="p", check="state", instance="a"}', values: 1x40}
      - {series: 'binlane_check_failing{pipeline="p", check="state", instance="b"}', values: 0x40}
      - {series: 'binlane_check_failing{pipeline="p", check="relay", instance="a"}', values: 1x40}
      - {series: 'binlane_check_failing{pipeline="p", check="relay", instance="b"}', values: 1x40}
      - {series: 'binlane_check_failing{pipeline="p", check="instances"}', values: 1x40}
      - {series: 'binlane_check_failing{pipeline="p", check="gap"}', values: 1x40}
      - {series: 'binlane_check_failing{pipeline="p", check="ledger"}', values: 1x40}
      - {series: 'binlane_check_failing{pipeline="p", check="executor"}', values: 1x40}
      - {series: 'binlane_check_failing{pipeline="p", check="audit"}', values: 1x40}
      - {series: 'binlane_audit_discrepancies{pipeline="p", kind="never_seen"}', values: 2x40}
      - {series: 'binlane_audit_discrepancies{pipeline="p", kind="paid_twice"}', values: 0x40}
      - {series: 'binlane_lag_seconds{pipeline="p"}', values: 0+60x40}
      - {series: 'binlane_calls_total{pipeline="p", outcome="unknown"}', values: 0+1x40}
      - {series: 'binlane_held_lanes{pipeline="p"}', values: 3x40}
      - {series: 'binlane_pauses{pipeline="p", reason="operator"}', values: 1x40}
      - {series: 'binlane_pauses{pipeline="p", reason="gap"}', values: 1x40}
      - {series: 'binlane_oldest_open_wait_seconds{pipeline="p"}', values: 0+60x40}
      - {series: 'binlane_check_failing{pipeline="p", check="route orders/crm"}', values: 1x40}
      - {series: 'binlane_route_dropped_total{pipeline="p", route="events"}', values: 0x30 1x9}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="BinlaneServerUnreachable"}', value: 1}
          - {labels: '{alertname="BinlaneLoopMissing"}', value: 1}
          - {labels: '{alertname="BinlaneInstanceUnwell"}', value: 1}
          - {labels: '{alertname="BinlaneGap"}', value: 1}
          - {labels: '{alertname="BinlaneLagging"}', value: 1}
          - {labels: '{alertname="BinlaneLedgerStopped"}', value: 1}
          - {labels: '{alertname="BinlaneExecutorFailing"}', value: 1}
          - {labels: '{alertname="BinlaneCallsUnanswered"}', value: 1}
          - {labels: '{alertname="BinlaneLanesHeld"}', value: 1}
          - {labels: '{alertname="BinlanePaused"}', value: 1}
          - {labels: '{alertname="BinlaneTransfersWaiting"}', value: 1}
          - {labels: '{alertname="BinlaneAuditDiscrepancy"}', value: 1}
          - {labels: '{alertname="BinlaneRouteFailing"}', value: 1}
          - {labels: '{alertname="BinlaneMessagesFailed"}', value: 1}
    alert_rule_test:
      - eval_time: 5m
        alertname: BinlaneLagging
        exp_alerts:
          - exp_labels: {pipeline: p, severity: critical}
            exp_annotations: {summary: The relay of p is 5m 0s behind., runbook: docs/runbook.md#binlanelagging}

  - name: the short audit has stopped, after a clean one or before the first
    interval: 1m
    input_series:
      - {series: 'binlane_build_info{pipeline="p"}', values: 1x10}
      - {series: 'binlane_check_failing{pipeline="p", check="audit"}', values: 1x10}
      - {series: 'binlane_audit_discrepancies{pipeline="p", kind="never_seen"}', values: 0x10}
      - {series: 'binlane_check_failing{pipeline="new", check="audit"}', values: 1x10}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 6m, exp_samples: [{labels: '{alertname="BinlaneAuditStale"}', value: 2}]}

  - name: a settlement file is late for ten minutes, while another job is on time
    interval: 1m
    input_series:
      - {series: 'binlane_build_info{pipeline="p"}', values: 1x20}
      - {series: 'binlane_check_failing{pipeline="p", check="export daily", instance="a"}', values: 1x10 0x9}
      - {series: 'binlane_check_failing{pipeline="p", check="export daily", instance="b"}', values: 1x10 0x9}
      - {series: 'binlane_check_failing{pipeline="p", check="export hourly", instance="a"}', values: 0x20}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 2m, exp_samples: [{labels: '{alertname="BinlaneExportLate"}', value: 1}]}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 12m, exp_samples: []}
    alert_rule_test:
      - eval_time: 2m
        alertname: BinlaneExportLate
        exp_alerts:
          - exp_labels: {pipeline: p, check: export daily, severity: critical}
            exp_annotations: {summary: The export daily of p has a file that is late or held., runbook: docs/runbook.md#binlaneexportlate}
