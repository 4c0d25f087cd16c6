version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
    nolintlint:
      require-explanation: true
      require-specific: true
    # The import table of docs/architecture.md. It binds all code but tests.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files:
            - "**/internal/gtid/*.go"
            - "**/cdc/column/*.go"
            - "**/sink/*.go"
            - "**/internal/lane/*.go"
            - "**/internal/mysqltls/*.go"
            - "**/internal/beat/*.go"
            - "!$test"
          deny: &ours
            - pkg: github.com/binlane/binlane
              desc: not in this package's row of the import table in docs/architecture.md
        connect:
          list-mode: lax
          files: ["**/internal/connect/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/internal/mysqltls$
          deny: *ours
        state-and-health:
          list-mode: lax
          files: ["**/internal/state/*.go", "**/internal/health/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/internal/beat$
          deny: *ours
        position:
          list-mode: lax
          files: ["**/position/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/internal/gtid$
          deny: *ours
        wire:
          list-mode: lax
          files: ["**/cdc/internal/wire/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/internal/gtid$
            - github.com/binlane/binlane/internal/mysqltls$
          deny: *ours
        cdc:
          list-mode: lax
          files: ["**/cdc/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/position$
            - github.com/binlane/binlane/cdc/column$
            - github.com/binlane/binlane/cdc/internal/
            - github.com/binlane/binlane/internal/gtid$
            - github.com/binlane/binlane/internal/mysqltls$
          deny: *ours
        definitions:
          list-mode: lax
          files: ["**/cdc/internal/statement/*.go", "**/cdc/internal/catalog/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/cdc/column$
            - github.com/binlane/binlane/cdc/internal/statement$
          deny: *ours
        transfer:
          list-mode: lax
          files: ["**/transfer/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/position$
            - github.com/binlane/binlane/cdc$
            - github.com/binlane/binlane/cdc/column$
          deny: *ours
        source:
          list-mode: lax
          files: ["**/internal/source/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/internal/beat$
            - github.com/binlane/binlane/cdc/column$
          deny: *ours
        gaps:
          list-mode: lax
          files: ["**/internal/gaps/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/position$
            - github.com/binlane/binlane/transfer$
          deny: *ours
        export:
          list-mode: lax
          files: ["**/internal/export/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/transfer$
          deny: *ours
        table:
          list-mode: lax
          files: ["**/internal/table/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/cdc$
            - github.com/binlane/binlane/cdc/column$
            - github.com/binlane/binlane/internal/connect$
          deny: *ours
        routes:
          list-mode: lax
          files: ["**/internal/route/*.go", "**/internal/outbox/*.go", "**/internal/feed/*.go", "**/internal/target/*.go", "!$test"]
          deny:
            - {pkg: github.com/binlane/binlane/transfer, desc: the other routes know no transfers}
            - {pkg: github.com/binlane/binlane/internal/ledger, desc: the other routes have no ledger}
        transfers:
          list-mode: lax
          files: ["**/internal/relay/*.go", "**/internal/consumer/*.go", "**/internal/scheduler/*.go", "!$test"]
          deny:
            - {pkg: github.com/binlane/binlane/internal/route, desc: transfers know no other route}
            - {pkg: github.com/binlane/binlane/internal/outbox, desc: transfers know no other route}
            - {pkg: github.com/binlane/binlane/internal/feed, desc: transfers know no other route}
            - {pkg: github.com/binlane/binlane/internal/target, desc: transfers know no other route}
        guess:
          list-mode: lax
          files: ["**/internal/guess/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/cdc/column$
            - github.com/binlane/binlane/internal/source$
          deny: *ours
        attempt:
          list-mode: lax
          files: ["**/internal/attempt/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/position$
            - github.com/binlane/binlane/transfer$
          deny: *ours
        gate:
          list-mode: lax
          files: ["**/internal/gate/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/transfer$
            - github.com/binlane/binlane/internal/attempt$
          deny: *ours
        ledger-and-executor:
          list-mode: lax
          files: ["**/internal/ledger/*.go", "**/internal/executor/*.go", "!$test"]
          allow:
            - github.com/binlane/binlane/position$
            - github.com/binlane/binlane/transfer$
            - github.com/binlane/binlane/internal/attempt$
            - github.com/binlane/binlane/internal/gate$
            - github.com/binlane/binlane/internal/state$
            - github.com/binlane/binlane/internal/connect$
          deny: *ours
        loops:
          list-mode: lax
          files: ["**/internal/relay/*.go", "**/internal/consumer/*.go", "**/internal/scheduler/*.go",
            "**/internal/topic/*.go", "**/internal/operator/*.go", "**/internal/check/*.go",
            "**/internal/status/*.go", "**/internal/trace/*.go", "**/internal/audit/*.go", "**/internal/metrics/*.go",
            "**/internal/retention/*.go", "**/internal/route/*.go", "**/internal/outbox/*.go", "**/internal/feed/*.go",
            "**/internal/target/*.go", "!$test"]
          deny:
            - {pkg: github.com/binlane/binlane/internal/relay, desc: the loops do not import each other}
            - {pkg: github.com/binlane/binlane/internal/consumer, desc: the loops do not import each other}
            - {pkg: github.com/binlane/binlane/internal/scheduler, desc: the loops do not import each other}
            - {pkg: github.com/binlane/binlane/internal/admin, desc: admin sits above the loops}
        no-io:
          list-mode: lax
          files: ["**/transfer/*.go", "**/internal/lane/*.go", "**/internal/attempt/*.go", "**/internal/gate/*.go", "**/internal/guess/*.go", "!$test"]
          deny:
            - {pkg: os, desc: this package does no I/O}
            - {pkg: net, desc: this package does no I/O}
            - {pkg: database, desc: this package does no I/O}
        config:
          list-mode: lax
          files: ["!**/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/binlane/binlane/internal/config, desc: only cmd reads the configuration}
        product:
          list-mode: lax
          files: ["!**/cmd/demo/**", "!**/cmd/bench/**", "!**/cmd/faults/**", "!**/internal/stack/**", "!**/internal/bank/**", "!$test"]
          deny:
            - {pkg: github.com/binlane/binlane/internal/stack, desc: never linked into binlane}
            - {pkg: github.com/binlane/binlane/internal/bank, desc: never linked into binlane}
            - {pkg: github.com/go-mysql-org/go-mysql/canal, desc: use the replication package}
  exclusions:
    presets: [std-error-handling]
    rules:
      # A test reads better with its ids at the call than hidden in a helper.
      - {path: _test\.go, linters: [unparam], text: always receives}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
