-- +goose NO TRANSACTION
-- +goose Up

-- count_*:    the entries in each state. They are for reports, and no rule reads them. A running
--             process counts an older ledger, which takes no lock, as a statement here would.
-- count_gone: the entries that were deleted by hand, so that all counts add up to last_seq
-- recounts:   grows with each correction, so that none is applied twice
SET @change = IF(EXISTS (SELECT 1 FROM information_schema.COLUMNS
    WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'pipelines' AND COLUMN_NAME = 'count_waiting'), 'DO 0',
  'ALTER TABLE pipelines
    ADD count_waiting   BIGINT NOT NULL DEFAULT 0,
    ADD count_sending   BIGINT NOT NULL DEFAULT 0,
    ADD count_in_doubt  BIGINT NOT NULL DEFAULT 0,
    ADD count_held      BIGINT NOT NULL DEFAULT 0,
    ADD count_succeeded BIGINT NOT NULL DEFAULT 0,
    ADD count_rejected  BIGINT NOT NULL DEFAULT 0,
    ADD count_deferred  BIGINT NOT NULL DEFAULT 0,
    ADD count_skipped   BIGINT NOT NULL DEFAULT 0,
    ADD count_excluded  BIGINT NOT NULL DEFAULT 0,
    ADD count_gone      BIGINT NOT NULL DEFAULT 0,
    ADD recounts        INT UNSIGNED NOT NULL DEFAULT 0');
PREPARE alteration FROM @change;
EXECUTE alteration;
DEALLOCATE PREPARE alteration;

-- A row for each running process, which also holds a named lock for as long as it lives.
CREATE TABLE IF NOT EXISTS instance_heartbeats (
  pipeline     VARBINARY(64) NOT NULL,              -- its name
  session      VARBINARY(32) NOT NULL,              -- random; names the lock
  heartbeat    MEDIUMBLOB NOT NULL,                 -- JSON
  seen_at      DATETIME(6) NOT NULL,
  read_through DATETIME(6) NULL,                    -- its relay has published every move from before this time
  PRIMARY KEY (pipeline, session)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;
