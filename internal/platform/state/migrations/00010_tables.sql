-- Every table of the state but the checkpoints', which package position defines. A new state begins here, and so does
-- one of version 7 once upgrade.go has set its ledger aside: the tables that it keeps are as that version made them.
-- MySQL commits each CREATE by itself, so a migration must be safe to run again after a crash.
-- Times are UTC. Ids are bytes, so that no collation makes two of them equal.

-- +goose NO TRANSACTION
-- +goose Up

-- Every change to a ledger but an owner's step first locks its row here.
CREATE TABLE IF NOT EXISTS pipelines (
  id            INT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  name          VARBINARY(64) NOT NULL UNIQUE,
  source_table  VARBINARY(400) NOT NULL,
  source_server VARBINARY(64) NOT NULL,
  topic         VARBINARY(249) NOT NULL DEFAULT '',
  partitions    INT NOT NULL DEFAULT 0,             -- the count that keys are hashed over; 0 until pinned
  last_seq      BIGINT UNSIGNED NOT NULL DEFAULT 0,
  last_step     BIGINT UNSIGNED NOT NULL DEFAULT 0,
  nudges        BIGINT UNSIGNED NOT NULL DEFAULT 0,

  writes       BIGINT UNSIGNED NOT NULL DEFAULT 0,  -- counts decisions, and is the base of each count that Kafka witnesses
  stopped_at   DATETIME(6) NULL,                    -- when that was noticed, until binlane recover
  recovered_at DATETIME(6) NULL,                    -- of the latest binlane recover; a move from before it may have been sent
  board        MEDIUMBLOB NULL,                     -- JSON: pauses, breakers and leases
  skew         BIGINT NOT NULL DEFAULT 0,           -- in microseconds; the server's clock plus this is the steady clock, which never steps

  identity          VARBINARY(64) NOT NULL DEFAULT '',  -- random; tells this ledger from another of the same name
  topic_id          VARBINARY(32) NOT NULL DEFAULT '',  -- Kafka's, which a topic that is made again does not share; empty if the brokers give none
  wanted_partitions INT NOT NULL DEFAULT 0,             -- the count that binlane repartition asked for, until it is pinned; otherwise 0
  topic_round       BIGINT UNSIGNED NOT NULL DEFAULT 0, -- grows whenever a repartition has to look at the topic's end again

  -- With the partitions' counts, the entries in each state. They are for reports, and no rule reads them.
  count_waiting   BIGINT NOT NULL DEFAULT 0,
  count_sending   BIGINT NOT NULL DEFAULT 0,
  count_accepted  BIGINT NOT NULL DEFAULT 0,
  count_in_doubt  BIGINT NOT NULL DEFAULT 0,
  count_held      BIGINT NOT NULL DEFAULT 0,
  count_succeeded BIGINT NOT NULL DEFAULT 0,
  count_rejected  BIGINT NOT NULL DEFAULT 0,
  count_deferred  BIGINT NOT NULL DEFAULT 0,
  count_skipped   BIGINT NOT NULL DEFAULT 0,
  count_excluded  BIGINT NOT NULL DEFAULT 0,
  UNIQUE KEY one_name_per_table (source_server, source_table)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- An owner's steps go by the row of its lowest partition. The counts are what its steps have added to the pipeline's.
CREATE TABLE IF NOT EXISTS partitions (
  pipeline    INT UNSIGNED NOT NULL,
  part        INT NOT NULL,
  next_offset BIGINT NOT NULL,
  fence       BIGINT UNSIGNED NOT NULL DEFAULT 0,
  holder      INT UNSIGNED NOT NULL DEFAULT 0,
  claims      BIGINT UNSIGNED NOT NULL DEFAULT 0, -- counts the steps that claimed
  witnessed   BOOLEAN NOT NULL DEFAULT FALSE,     -- Kafka has been given a count for it
  last_seq    BIGINT UNSIGNED NOT NULL DEFAULT 0,
  last_step   BIGINT UNSIGNED NOT NULL DEFAULT 0,
  steady_at   DATETIME(6) NULL,                   -- of the latest step, on the steady clock
  count_waiting   BIGINT NOT NULL DEFAULT 0,
  count_sending   BIGINT NOT NULL DEFAULT 0,
  count_accepted  BIGINT NOT NULL DEFAULT 0,
  count_in_doubt  BIGINT NOT NULL DEFAULT 0,
  count_held      BIGINT NOT NULL DEFAULT 0,
  count_succeeded BIGINT NOT NULL DEFAULT 0,
  count_rejected  BIGINT NOT NULL DEFAULT 0,
  count_deferred  BIGINT NOT NULL DEFAULT 0,
  count_skipped   BIGINT NOT NULL DEFAULT 0,
  count_excluded  BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (pipeline, part)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- What each step of a ledger wrote, compressed. It is the only copy: the table entries says where to look.
CREATE TABLE IF NOT EXISTS journal (
  pipeline   INT UNSIGNED NOT NULL,
  step       BIGINT UNSIGNED NOT NULL,
  stepped_at DATETIME(6) NOT NULL,
  in_use_at  DATETIME(6) NULL,                      -- the retention cannot have begun before this; NULL once nothing is left to prune
  entries    MEDIUMBLOB NOT NULL,                   -- each entry that the step changed, as it left it
  details    MEDIUMBLOB NOT NULL,                   -- bodies, fields and answers
  PRIMARY KEY (pipeline, step),
  KEY by_use (pipeline, in_use_at)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- A narrow row for each entry. Every change to a transfer raises the revision of its first entry.
CREATE TABLE IF NOT EXISTS entries (
  pipeline    SMALLINT UNSIGNED NOT NULL,
  transfer_id VARBINARY(1020) NOT NULL,
  ordinal     MEDIUMINT UNSIGNED NOT NULL,          -- its place in the transfer's history
  seq         BIGINT UNSIGNED NOT NULL,
  user_id     VARBINARY(1020) NOT NULL,             -- the lane
  entered_at  DATETIME(6) NOT NULL,
  revision    INT UNSIGNED NOT NULL,
  step        BIGINT UNSIGNED NOT NULL,             -- the latest that wrote it
  state       ENUM('waiting','sending','accepted','in_doubt','held','succeeded','rejected','deferred','skipped','excluded') NOT NULL,
  shelf       TINYINT UNSIGNED NOT NULL,            -- the state's number, but 255 on the usual way from sending to succeeded, which so leaves by_shelf alone
  in_lane     BOOLEAN NOT NULL,
  chore       ENUM('call','await','decide','write_success','write_refusal','repeat','look_up','follow','none') NOT NULL,
  queue       VARBINARY(255) NOT NULL,              -- the destination, while the entry waits for room there
  part        SMALLINT UNSIGNED NOT NULL,           -- the partition whose owner does the chore; 0 without one
  due_at      DATETIME(6) NOT NULL,                 -- of the chore, on the steady clock; once nothing is left to do, when it came to its state
  holder      INT UNSIGNED NULL,                    -- who made the call that is awaited
  destination VARBINARY(255) NOT NULL,
  last_call   INT UNSIGNED NOT NULL,
  suspect     BOOLEAN NOT NULL,
  lifted      BOOLEAN NOT NULL,
  PRIMARY KEY (pipeline, transfer_id, ordinal),
  KEY by_lane (pipeline, user_id, in_lane, seq),
  KEY by_shelf (pipeline, shelf, seq),
  KEY by_chore (pipeline, chore, queue, part, due_at)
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

-- A row for each running process, which also holds a named lock for as long as it lives.
CREATE TABLE IF NOT EXISTS instance_heartbeats (
  pipeline     VARBINARY(64) NOT NULL,              -- its name
  session      VARBINARY(32) NOT NULL,              -- random; names the lock
  heartbeat    MEDIUMBLOB NOT NULL,                 -- JSON
  seen_at      DATETIME(6) NOT NULL,
  read_through DATETIME(6) NULL,                    -- its relay has published every move from before this time
  PRIMARY KEY (pipeline, session)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The counts of the last hour, for the page's charts. No rule reads them.
CREATE TABLE IF NOT EXISTS history (
  pipeline VARBINARY(64) NOT NULL,                  -- its name
  slot     SMALLINT UNSIGNED NOT NULL,              -- its place in the hour, so that each hour writes over the one before
  taken_at DATETIME(6) NOT NULL,
  counts   BLOB NOT NULL,                           -- JSON
  PRIMARY KEY (pipeline, slot)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The latest short audit.
CREATE TABLE IF NOT EXISTS audits (
  pipeline   INT UNSIGNED NOT NULL PRIMARY KEY,
  audited_at DATETIME(6) NOT NULL,
  result     BLOB NOT NULL,                         -- JSON
  bookmark   MEDIUMBLOB NOT NULL                    -- JSON: where the next one goes on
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

-- The latest time that the binlog showed a row's removal. A row with that id is a new one afterwards.
CREATE TABLE IF NOT EXISTS removals (
  pipeline    INT UNSIGNED NOT NULL,
  any_row     BOOLEAN NOT NULL,                     -- DDL removed rows without naming them; transfer_id is ''
  transfer_id VARBINARY(1020) NOT NULL,
  place       BLOB NOT NULL,                        -- JSON, an attempt.Move
  PRIMARY KEY (pipeline, any_row, transfer_id)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- When a pipeline had its table. Pipelines with other states read this too.
-- Times are the source server's, in Unix microseconds.
CREATE TABLE IF NOT EXISTS table_tenures (
  name         VARBINARY(64) NOT NULL PRIMARY KEY,  -- the pipeline's
  accounted_at BIGINT NOT NULL,                     -- it repeats no call that another pipeline made before this
  table_key    VARBINARY(32) NOT NULL DEFAULT '',   -- a digest of the table and its server
  identity     VARBINARY(64) NOT NULL DEFAULT '',   -- the ledger's
  took_at      BIGINT NOT NULL DEFAULT 0            -- when a consumer last said that it had the table
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- An export job. Its periods up to next_since are in export_periods.
CREATE TABLE IF NOT EXISTS export_jobs (
  pipeline     INT UNSIGNED NOT NULL,
  job          VARBINARY(64) NOT NULL,
  receiver     BINARY(32) NOT NULL,                 -- a digest of its out and its states, by which it is known under another name
  first_since  DATETIME NOT NULL,
  next_since   DATETIME NOT NULL,
  last_name    VARBINARY(16) NOT NULL DEFAULT '',   -- of the period that ends at next_since
  tries        BIGINT UNSIGNED NOT NULL DEFAULT 0,  -- counts the deliveries that began; Kafka has it too
  tried_until  DATETIME NOT NULL,                   -- the end of the latest period among those
  witnessed    BOOLEAN NOT NULL DEFAULT FALSE,      -- Kafka has been given the count
  recovered_at DATETIME(6) NOT NULL,                -- a binlane recover up to this time has been allowed for
  failure      BLOB NOT NULL,                       -- of the latest try, or ''
  failures     INT UNSIGNED NOT NULL DEFAULT 0,
  retry_at     DATETIME(6) NOT NULL,
  seen_at      DATETIME(6) NOT NULL,                -- when a process last ran the job
  skew         BIGINT NOT NULL,                     -- the pipeline's then
  forgotten_until DATETIME NOT NULL DEFAULT '1000-01-01', -- an earlier call's outcome may be in a file that a restored state has forgotten
  PRIMARY KEY (pipeline, job)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- A job's period that is over, and what has become of its file.
CREATE TABLE IF NOT EXISTS export_periods (
  pipeline   INT UNSIGNED NOT NULL,
  job        VARBINARY(64) NOT NULL,
  since      DATETIME NOT NULL,
  until      DATETIME NOT NULL,
  name       VARBINARY(16) NOT NULL,
  due_at     DATETIME NOT NULL,
  stage      ENUM('owed','begun','arrived','delivered','held') NOT NULL,
  token      VARBINARY(16) NOT NULL,                -- random; names the latest try that began
  draft      BLOB NOT NULL,                         -- that try's temporary file at the receiver, or ''
  manifest   MEDIUMBLOB NOT NULL,                   -- JSON: what that try sent
  cause      BLOB NOT NULL,                         -- why it is held
  changed_at DATETIME(6) NOT NULL,
  changed_by BLOB NOT NULL,                         -- the operator, or ''
  PRIMARY KEY (pipeline, job, since),
  KEY by_stage (pipeline, job, stage, since)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The token that opens the web page, for a pipeline without admin.token.
CREATE TABLE IF NOT EXISTS page_tokens (
  pipeline VARBINARY(64) NOT NULL PRIMARY KEY,      -- its name
  token    VARBINARY(64) NOT NULL
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- A time whose writes the ledger may have lost, as binlane recover was told.
CREATE TABLE IF NOT EXISTS losses (
  pipeline     INT UNSIGNED NOT NULL,
  recovered_at DATETIME(6) NOT NULL,
  since        DATETIME(6) NOT NULL,
  taken_in     BOOLEAN NOT NULL DEFAULT FALSE,      -- every move from before recovered_at has its entry again
  PRIMARY KEY (pipeline, recovered_at)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- What the short audits have found, until it is put right.
CREATE TABLE IF NOT EXISTS findings (
  pipeline    INT UNSIGNED NOT NULL,
  transfer_id VARBINARY(1020) NOT NULL,
  kind        VARBINARY(32) NOT NULL,               -- '' if the transfer only needs another look
  PRIMARY KEY (pipeline, transfer_id, kind)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The findings that an operator has accepted.
CREATE TABLE IF NOT EXISTS acceptances (
  pipeline    INT UNSIGNED NOT NULL,
  transfer_id VARBINARY(1020) NOT NULL,
  kind        VARBINARY(32) NOT NULL,
  digest      BINARY(32) NOT NULL,                  -- of the row's values that were accepted
  PRIMARY KEY (pipeline, transfer_id, kind)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The columns whose values are a pipeline's transfer ids.
CREATE TABLE IF NOT EXISTS id_columns (
  name      VARBINARY(64) NOT NULL PRIMARY KEY,     -- the pipeline's
  id_column VARBINARY(6400) NOT NULL                -- their names, with a zero byte between two
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The settings that choose a pipeline's rows: the one in use, and those that were until lately.
CREATE TABLE IF NOT EXISTS scopes (
  pipeline INT UNSIGNED NOT NULL,
  digest   BINARY(32) NOT NULL,                     -- of scope
  scope    MEDIUMBLOB NOT NULL,                     -- JSON
  owed     BOOLEAN NOT NULL,                        -- a relay with it has yet to compare the table with the ledger
  used_at  DATETIME NOT NULL,
  PRIMARY KEY (pipeline, digest)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;
