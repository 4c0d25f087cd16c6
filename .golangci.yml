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
    # The diagram in docs/internals/architecture.md. It binds all code but tests.
    depguard:
      rules:
        app:
          list-mode: lax
          files: ["**/internal/app/**", "!$test"]
          deny:
            - {pkg: github.com/spf13, desc: flags belong to cmd/binlane}
            - {pkg: flag, desc: flags belong to cmd/binlane}
            - {pkg: os/signal, desc: signals belong to cmd/binlane}
        pipeline:
          list-mode: lax
          files: ["**/pipeline/*.go", "!$test"]
          deny:
            - {pkg: github.com/spf13, desc: flags belong to the program}
            - {pkg: flag, desc: flags belong to the program}
            - {pkg: os/signal, desc: signals belong to the program}
            - {pkg: github.com/rs/zerolog/log, desc: the global logger belongs to the program}
            - {pkg: github.com/binlane/binlane/internal/report, desc: internal/app does the wiring}
            - {pkg: github.com/binlane/binlane/internal/route, desc: internal/app does the wiring}
        under-pipeline:
          list-mode: lax
          files: ["**/internal/**", "**/cdc/**", "**/position/**", "**/sink/**", "**/transfer/**", "!**/internal/dev/**", "!$test"]
          deny:
            - {pkg: github.com/binlane/binlane/pipeline, desc: imports go down}
            - {pkg: os/signal, desc: signals belong to the program}
        report:
          list-mode: lax
          files: ["**/internal/report/**", "!$test"]
          deny:
            - {pkg: github.com/binlane/binlane/internal/app, desc: imports go down}
            - {pkg: github.com/binlane/binlane/internal/config, desc: imports go down}
        payout:
          list-mode: lax
          files: ["**/internal/payout/**", "!$test"]
          deny:
            - {pkg: github.com/binlane/binlane/internal/app, desc: imports go down}
            - {pkg: github.com/binlane/binlane/internal/config, desc: imports go down}
            - {pkg: github.com/binlane/binlane/internal/report, desc: imports go down}
            - {pkg: github.com/binlane/binlane/internal/route, desc: transfers know no route}
        route:
          list-mode: lax
          files: ["**/internal/route/**", "!$test"]
          deny:
            - {pkg: github.com/binlane/binlane/internal/app, desc: imports go down}
            - {pkg: github.com/binlane/binlane/internal/config, desc: imports go down}
            - {pkg: github.com/binlane/binlane/internal/report, desc: imports go down}
            - {pkg: github.com/binlane/binlane/internal/payout, desc: routes know no transfer}
            - {pkg: github.com/binlane/binlane/transfer, desc: routes know no transfer}
        platform:
          list-mode: lax
          files: ["**/internal/platform/**", "!$test"]
          deny:
            - {pkg: github.com/binlane/binlane/internal/app, desc: the platform knows no transfer and no route}
            - {pkg: github.com/binlane/binlane/internal/config, desc: the platform knows no transfer and no route}
            - {pkg: github.com/binlane/binlane/internal/report, desc: the platform knows no transfer and no route}
            - {pkg: github.com/binlane/binlane/internal/payout, desc: the platform knows no transfer and no route}
            - {pkg: github.com/binlane/binlane/internal/route, desc: the platform knows no transfer and no route}
            - {pkg: github.com/binlane/binlane/transfer, desc: the platform knows no transfer and no route}
        public:
          list-mode: lax
          files: ["**/cdc/**", "**/position/**", "**/sink/**", "**/transfer/**", "!$test"]
          allow:
            - github.com/binlane/binlane/internal/platform/gtid
            - github.com/binlane/binlane/internal/platform/mysqlsession
            - github.com/binlane/binlane/internal/platform/mysqltls
            - github.com/binlane/binlane/internal/platform/spool
          deny:
            - {pkg: github.com/binlane/binlane/internal/, desc: a public package works alone}
        no-io:
          list-mode: lax
          files: ["**/transfer/*.go", "**/platform/lane/*.go", "**/payout/attempt/*.go", "**/payout/gate/*.go", "**/payout/journal/*.go", "**/payout/machine/*.go", "**/payout/step/*.go", "**/payout/template/*.go", "**/report/guess/*.go", "!$test"]
          deny:
            - {pkg: os, desc: this package does no I/O}
            - {pkg: net, desc: this package does no I/O}
            - {pkg: database, desc: this package does no I/O}
        product:
          list-mode: lax
          files: ["!**/cmd/demo/**", "!**/cmd/bench/**", "!**/cmd/faults/**", "!**/cmd/release/**", "!**/internal/dev/**", "!$test"]
          deny:
            - {pkg: github.com/binlane/binlane/internal/dev, desc: never linked into binlane}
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
