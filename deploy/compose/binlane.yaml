# The pipeline that docker-compose.yml runs. docs/reference/configuration.md describes every key.
name: payouts
source:
  dsn: binlane:${MYSQL_PASSWORD}@tcp(mysql:3306)/
  table: bank.transfers
  fields: [amount, account_no]
kafka:
  brokers: [kafka:19092]
executor:
  url: ${EXECUTOR_URL}
  # Make these match your service before it moves real money: a wrong not_executed pays twice.
  outcomes:
    - {status: 200, as: succeeded}
    - {status: 422, as: rejected}
    - {status: [423, 429], as: not_executed}
writeback:
  claimed: PROCESSING
  succeeded: DONE
  rejected: FAILED
schedule:
  from: DELAY
  due: execute_at
admin:
  # Every interface of the container. Compose publishes it on the host's 127.0.0.1 only.
  listen: ":7070"
  token: ${ADMIN_TOKEN}
