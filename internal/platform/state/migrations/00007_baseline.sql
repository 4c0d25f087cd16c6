-- The first released state, but for the checkpoints' tables, which package position defines.
-- MySQL commits each CREATE by itself, so a migration must be safe to run again after a crash.
-- Times are UTC. Ids are bytes, so that no collation makes two of them equal.

-- +goose NO TRANSACTION
-- +goose Up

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

  writes       BIGINT UNSIGNED NOT NULL DEFAULT 0,  -- counts claims and decisions; a ledger that is behind a count seen elsewhere has lost some
  stopped_at   DATETIME(6) NULL,                    -- when that was noticed, until binlane recover
  recovered_at DATETIME(6) NULL,                    -- of the latest binlane recover; a move from before it may have been sent
  gate         BLOB NULL,                           -- JSON: the pause, the breaker and the instances' demands for slots

  identity          VARBINARY(64) NOT NULL DEFAULT '',  -- random; tells this ledger from another of the same name
  topic_id          VARBINARY(32) NOT NULL DEFAULT '',  -- Kafka's, which a topic that is made again does not share; empty if the brokers give none
  wanted_partitions INT NOT NULL DEFAULT 0,             -- the count that binlane repartition asked for, until it is pinned; otherwise 0
  topic_round       BIGINT UNSIGNED NOT NULL DEFAULT 0, -- grows whenever a repartition has to look at the topic's end again

  -- The entries in each state. They are for reports, and no rule reads them.
  count_waiting   BIGINT NOT NULL DEFAULT 0,
  count_sending   BIGINT NOT NULL DEFAULT 0,
  count_in_doubt  BIGINT NOT NULL DEFAULT 0,
  count_held      BIGINT NOT NULL DEFAULT 0,
  count_succeeded BIGINT NOT NULL DEFAULT 0,
  count_rejected  BIGINT NOT NULL DEFAULT 0,
  count_deferred  BIGINT NOT NULL DEFAULT 0,
  count_skipped   BIGINT NOT NULL DEFAULT 0,
  count_excluded  BIGINT NOT NULL DEFAULT 0,
  count_gone      BIGINT NOT NULL DEFAULT 0,        -- the entries that were deleted by hand, so that all counts add up to last_seq
  recounts        INT UNSIGNED NOT NULL DEFAULT 0,  -- grows with each correction, so that none is applied twice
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
  chore        ENUM('none','call','await','decide','write_success','write_refusal','repeat','look_up') NOT NULL,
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
  destination  VARBINARY(255) NOT NULL DEFAULT '',
  queue        VARBINARY(255) NOT NULL DEFAULT '',  -- the destination, while the entry waits for room there
  suspect      BOOLEAN NOT NULL DEFAULT FALSE,
  deadline     DATETIME(6) NULL,                    -- of the latest call
  state_at     DATETIME(6) NULL,                    -- of the latest change of state, if any; unlike changed_at, a writeback leaves it
  PRIMARY KEY (pipeline, seq),
  UNIQUE KEY transfer_lock (pipeline, transfer_id, event_key),
  UNIQUE KEY user_lock (pipeline, user_id, turn),
  KEY chores (pipeline, chore, queue, part, due_at)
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

-- The same as pipelines.gate, for each destination that is paused, failing or contended for.
CREATE TABLE IF NOT EXISTS gates (
  pipeline    INT UNSIGNED NOT NULL,
  destination VARBINARY(255) NOT NULL,
  gate        BLOB NOT NULL,
  PRIMARY KEY (pipeline, destination)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- A row for each running process, which also holds a named lock for as long as it lives.
CREATE TABLE IF NOT EXISTS instance_heartbeats (
  pipeline     VARBINARY(64) NOT NULL,              -- its name
  session      VARBINARY(32) NOT NULL,              -- random; names the lock
  heartbeat    MEDIUMBLOB NOT NULL,                 -- JSON
  seen_at      DATETIME(6) NOT NULL,
  read_through DATETIME(6) NULL,                    -- its relay has published every move from before this time
  PRIMARY KEY (pipeline, session)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The latest short audit.
CREATE TABLE IF NOT EXISTS audits (
  pipeline   INT UNSIGNED NOT NULL PRIMARY KEY,
  audited_at DATETIME(6) NOT NULL,
  result     BLOB NOT NULL,                         -- JSON
  bookmark   MEDIUMBLOB NOT NULL                    -- JSON: where the next one goes on
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

CREATE TABLE IF NOT EXISTS prunings (
  pipeline INT UNSIGNED NOT NULL PRIMARY KEY,
  last_seq BIGINT UNSIGNED NOT NULL                 -- each entry up to it is pruned, has nothing to prune, or is spared
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The entries that pruning has passed, and has to come back to.
CREATE TABLE IF NOT EXISTS spared (
  pipeline  INT UNSIGNED NOT NULL,
  seq       BIGINT UNSIGNED NOT NULL,
  in_use_at DATETIME(6) NOT NULL,                   -- the retention cannot have begun before this
  PRIMARY KEY (pipeline, seq),
  KEY by_time (pipeline, in_use_at)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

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
