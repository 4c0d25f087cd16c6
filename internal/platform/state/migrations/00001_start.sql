-- MySQL commits each CREATE by itself, so a migration must be safe to run again after a crash.
-- Times are UTC. Ids are bytes, so that no collation makes two of them equal.

-- +goose NO TRANSACTION
-- +goose Up

CREATE TABLE IF NOT EXISTS checkpoints (
  reader     VARBINARY(255) NOT NULL PRIMARY KEY,
  checkpoint MEDIUMBLOB NOT NULL,
  layouts    BINARY(32) NOT NULL,                   -- the SHA-256 of its row in checkpoint_layouts
  fence      BIGINT UNSIGNED NOT NULL,
  gap_cause  VARCHAR(32) NULL,
  gap_detail TEXT NULL,
  saved_at   DATETIME(6) NOT NULL
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- Apart from the checkpoint, since each save of that is logged whole, and these rarely change.
CREATE TABLE IF NOT EXISTS checkpoint_layouts (
  reader  VARBINARY(255) NOT NULL PRIMARY KEY,
  layouts MEDIUMBLOB NOT NULL
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

CREATE TABLE IF NOT EXISTS named_checkpoints (
  reader     VARBINARY(255) NOT NULL,
  name       VARBINARY(256) NOT NULL,
  checkpoint MEDIUMBLOB NOT NULL,
  saved_at   DATETIME(6) NOT NULL,
  PRIMARY KEY (reader, name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- Every change to a pipeline's ledger first locks its row here.
CREATE TABLE IF NOT EXISTS pipelines (
  id            INT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  name          VARBINARY(64) NOT NULL UNIQUE,
  source_table  VARBINARY(400) NOT NULL,
  source_server VARBINARY(64) NOT NULL,
  topic         VARBINARY(249) NOT NULL DEFAULT '',
  partitions    INT NOT NULL DEFAULT 0,             -- the count that keys are hashed over; 0 until pinned
  last_seq      BIGINT UNSIGNED NOT NULL DEFAULT 0,
  next_call_at  DATETIME(6) NULL,                   -- the earliest that the rate allows
  nudges        BIGINT UNSIGNED NOT NULL DEFAULT 0,
  UNIQUE KEY one_name_per_table (source_server, source_table)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

CREATE TABLE IF NOT EXISTS partitions (
  pipeline    INT UNSIGNED NOT NULL,
  part        INT NOT NULL,
  next_offset BIGINT NOT NULL,
  fence       BIGINT UNSIGNED NOT NULL DEFAULT 0,
  PRIMARY KEY (pipeline, part)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

CREATE TABLE IF NOT EXISTS entries (
  pipeline     INT UNSIGNED NOT NULL,
  seq          BIGINT UNSIGNED NOT NULL,
  transfer_id  VARBINARY(1020) NOT NULL,
  user_id      VARBINARY(1020) NOT NULL,            -- the lane
  spelling     VARBINARY(1020) NOT NULL DEFAULT '', -- the row's user, where that is not the lane's spelling
  event_id     VARBINARY(64) NOT NULL,
  part         INT NOT NULL,
  kafka_offset BIGINT NOT NULL,                     -- -1 if it did not come through Kafka
  move         BLOB NOT NULL,                       -- JSON
  entered_at   DATETIME(6) NOT NULL,
  state        ENUM('waiting','sending','in_doubt','held','succeeded','rejected','deferred','skipped','excluded') NOT NULL,
  reason       TEXT NOT NULL,
  chore        ENUM('none','call','await','decide','write_success','write_refusal') NOT NULL,
  due_at       DATETIME(6) NOT NULL,                -- of the chore; for await, the call's deadline
  tries        INT UNSIGNED NOT NULL,
  attempt      INT UNSIGNED NOT NULL,
  last_call    INT UNSIGNED NOT NULL,
  claim        BIGINT UNSIGNED NOT NULL,
  doubted      BOOLEAN NOT NULL,
  marked       BOOLEAN NOT NULL,
  marked_as    BLOB NOT NULL,
  approved     BOOLEAN NOT NULL,
  lifted       BOOLEAN NOT NULL,
  sent_at      DATETIME(6) NULL,
  checked      MEDIUMBLOB NULL,                     -- JSON; a GTID set can pass 64 KB
  body         MEDIUMBLOB NULL,
  fields       MEDIUMBLOB NULL,
  changed_at   DATETIME(6) NOT NULL,
  -- 0 for an open attempt, so a user has at most one; then the lane's order; NULL once ended.
  turn BIGINT UNSIGNED AS (CASE WHEN state IN ('sending','in_doubt') OR chore = 'await' THEN 0
                                WHEN state IN ('waiting','held') THEN seq END) STORED,
  -- '' for an open attempt, so a transfer has at most one.
  event_key VARBINARY(64) AS (IF(state IN ('sending','in_doubt'), '', event_id)) STORED,
  PRIMARY KEY (pipeline, seq),
  UNIQUE KEY transfer_lock (pipeline, transfer_id, event_key),
  UNIQUE KEY user_lock (pipeline, user_id, turn),
  KEY chores (pipeline, chore, part, due_at)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

CREATE TABLE IF NOT EXISTS answers (
  pipeline    INT UNSIGNED NOT NULL,
  seq         BIGINT UNSIGNED NOT NULL,
  claim       BIGINT UNSIGNED NOT NULL,
  outcome     VARCHAR(16) NOT NULL,
  attempt     INT UNSIGNED NOT NULL,
  status      SMALLINT UNSIGNED NOT NULL,           -- HTTP; 0 if none came
  cause       TEXT NOT NULL,
  body        BLOB NULL,
  recorded_at DATETIME(6) NOT NULL,
  PRIMARY KEY (pipeline, seq, claim, outcome)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

CREATE TABLE IF NOT EXISTS decisions (
  id          BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  pipeline    INT UNSIGNED NOT NULL,
  transfer_id VARBINARY(1020) NOT NULL,
  decision    VARCHAR(32) NOT NULL,
  decided_by  BLOB NOT NULL,
  note        BLOB NOT NULL,
  decided_at  DATETIME(6) NOT NULL,
  KEY by_transfer (pipeline, transfer_id)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- For a user column whose collation takes several spellings for one user.
CREATE TABLE IF NOT EXISTS lanes (
  pipeline INT UNSIGNED NOT NULL,
  user_key BINARY(16) NOT NULL,                     -- a digest of the collation and the user's weight in it
  lane     VARBINARY(1020) NOT NULL,                -- the first spelling seen; never changed
  PRIMARY KEY (pipeline, user_key)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The collations that keys in lanes were made under, so that a user is found again after a change.
CREATE TABLE IF NOT EXISTS collations (
  pipeline INT UNSIGNED NOT NULL,
  name     VARBINARY(64) NOT NULL,
  began_at DATETIME(6) NOT NULL,
  PRIMARY KEY (pipeline, name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;
