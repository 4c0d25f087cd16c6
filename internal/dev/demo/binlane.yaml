name: payouts
source:
  dsn: ${MYSQL_DSN}
  table: bank.transfers
  fields: [amount, account_no]
kafka:
  brokers: ${KAFKA_BROKERS}
  session_timeout: 6s # the least that a broker allows by default
executor:
  url: ${BANK_URL}
  outcomes:
    - {status: 200, json: {result: paid}, as: succeeded}
    - {status: 200, json: {result: rejected}, as: rejected}
    - {status: [423, 429], as: not_executed}
  idempotent: true # this bank honours Idempotency-Key, so calls that a crash cut off can be repeated
  timeout: 5s
writeback:
  claimed: PROCESSING
  succeeded: DONE
  rejected: FAILED
schedule:
  from: DELAY
  due: execute_at
