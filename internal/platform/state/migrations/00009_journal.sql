-- +goose NO TRANSACTION
-- +goose Up

DROP TABLE IF EXISTS entries, answers, overturned, gates, prunings, spared;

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
  pipeline    INT UNSIGNED NOT NULL,
  transfer_id VARBINARY(1020) NOT NULL,
  ordinal     MEDIUMINT UNSIGNED NOT NULL,          -- its place in the transfer's history
  seq         BIGINT UNSIGNED NOT NULL,
  user_id     VARBINARY(1020) NOT NULL,             -- the lane
  entered_at  DATETIME(6) NOT NULL,
  revision    INT UNSIGNED NOT NULL,
  step        BIGINT UNSIGNED NOT NULL,             -- the latest that wrote it
  state       ENUM('waiting','sending','in_doubt','held','succeeded','rejected','deferred','skipped','excluded') NOT NULL,
  shelf       TINYINT UNSIGNED NOT NULL,            -- the state's number, but 0 on the usual way from sending to succeeded, which so leaves by_shelf alone
  in_lane     BOOLEAN NOT NULL,
  chore       ENUM('none','call','await','decide','write_success','write_refusal','repeat','look_up') NOT NULL,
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

-- An owner's steps go by the row of its lowest partition. The counts are what its steps have added to the pipeline's.
ALTER TABLE partitions
  ADD holder     INT UNSIGNED NOT NULL DEFAULT 0,
  ADD claims     BIGINT UNSIGNED NOT NULL DEFAULT 0, -- counts the steps that claimed
  ADD witnessed  BOOLEAN NOT NULL DEFAULT FALSE,     -- Kafka has been given a count for it
  ADD last_seq   BIGINT UNSIGNED NOT NULL DEFAULT 0,
  ADD last_step  BIGINT UNSIGNED NOT NULL DEFAULT 0,
  ADD steady_at  DATETIME(6) NULL,                   -- of the latest step, on the steady clock
  ADD count_waiting   BIGINT NOT NULL DEFAULT 0,
  ADD count_sending   BIGINT NOT NULL DEFAULT 0,
  ADD count_in_doubt  BIGINT NOT NULL DEFAULT 0,
  ADD count_held      BIGINT NOT NULL DEFAULT 0,
  ADD count_succeeded BIGINT NOT NULL DEFAULT 0,
  ADD count_rejected  BIGINT NOT NULL DEFAULT 0,
  ADD count_deferred  BIGINT NOT NULL DEFAULT 0,
  ADD count_skipped   BIGINT NOT NULL DEFAULT 0,
  ADD count_excluded  BIGINT NOT NULL DEFAULT 0;

ALTER TABLE pipelines
  DROP next_call_at,
  DROP count_gone,
  DROP recounts,
  DROP gate,
  ADD board     MEDIUMBLOB NULL,                     -- JSON: pauses, breakers and leases
  ADD skew      BIGINT NOT NULL DEFAULT 0,           -- in microseconds; the server's clock plus this is the steady clock, which never steps
  ADD last_step BIGINT UNSIGNED NOT NULL DEFAULT 0,
  ADD steady_at DATETIME(6) NULL;
