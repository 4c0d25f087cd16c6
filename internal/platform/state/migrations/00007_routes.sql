-- +goose NO TRANSACTION
-- +goose Up

-- An outbox or a feed keeps its position in checkpoints, as the reader PIPELINE/ROUTE.

-- The count of partitions that a route hashes a topic's keys over.
CREATE TABLE IF NOT EXISTS route_topics (
  route      VARBINARY(255) NOT NULL,               -- PIPELINE/ROUTE
  topic      VARBINARY(249) NOT NULL,
  partitions INT NOT NULL,
  PRIMARY KEY (route, topic)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

CREATE TABLE IF NOT EXISTS targets (
  target   VARBINARY(255) NOT NULL PRIMARY KEY,     -- PIPELINE/FEED/TARGET
  progress MEDIUMBLOB NOT NULL,                     -- JSON
  fence    BIGINT UNSIGNED NOT NULL
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;
