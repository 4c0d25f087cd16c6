# MySQL, Kafka and binlane. Set four variables, then run `docker compose up --build`:
#
#   EXECUTOR_URL            your service, such as http://host.docker.internal:8080/transfers/{id}/execute
#   MYSQL_ROOT_PASSWORD     MySQL's image takes both passwords at its first start only,
#   BINLANE_MYSQL_PASSWORD  and cannot take one that holds a quote or a backslash
#   ADMIN_TOKEN             the password of the web page at http://127.0.0.1:7070/
#
# On Linux, a service on the host must listen on Docker's bridge: a container cannot reach the
# host's 127.0.0.1. deploy/compose/binlane.yaml says what the service's answers mean.
name: binlane

services:
  mysql:
    # Its defaults are what binlane needs: a row binlog with full images, and durable commits.
    image: mysql:8.4
    restart: unless-stopped
    environment:
      MYSQL_ROOT_PASSWORD: ${MYSQL_ROOT_PASSWORD:?choose a password for the root account of MySQL}
      MYSQL_USER: binlane
      MYSQL_PASSWORD: ${BINLANE_MYSQL_PASSWORD:?choose a password for the binlane account of MySQL}
    ports:
      - 127.0.0.1:3306:3306
    volumes:
      - mysql:/var/lib/mysql
      - ./deploy/compose/schema.sql:/docker-entrypoint-initdb.d/schema.sql:ro
    healthcheck:
      # Over TCP, because the temporary server that loads the schema answers on the socket.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
      interval: 5s
      start_period: 2m
    stop_grace_period: 1m

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # A client is sent on to the advertised address, so containers and the host each need a listener.
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      start_period: 2m
    stop_grace_period: 1m

  binlane:
    build: .
    command: [run]
    restart: unless-stopped
    depends_on:
      mysql: {condition: service_healthy}
      kafka: {condition: service_healthy}
    environment:
      MYSQL_PASSWORD: ${BINLANE_MYSQL_PASSWORD:?choose a password for the binlane account of MySQL}
      EXECUTOR_URL: ${EXECUTOR_URL:?give the URL of the service that executes transfers}
      ADMIN_TOKEN: ${ADMIN_TOKEN:?choose a password for the web page}
    extra_hosts:
      - host.docker.internal:host-gateway
    ports:
      - 127.0.0.1:7070:7070
    volumes:
      - ./deploy/compose/binlane.yaml:/etc/binlane/binlane.yaml:ro
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Above executor.timeout plus 40 seconds: a call that is cut off is in doubt.
    stop_grace_period: 90s

volumes:
  mysql:
  kafka:
