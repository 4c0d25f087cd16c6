-- An ALTER cannot say IF NOT EXISTS, so each is chosen only if its first column is missing.

-- +goose NO TRANSACTION
-- +goose Up

-- writes:       counts claims and decisions; a ledger that is behind a count seen elsewhere has lost some
-- stopped_at:   when that was noticed, until binlane recover
-- recovered_at: of the latest binlane recover; a move from before it may have been sent
-- gate:         JSON: the pause, the breaker and the instances' demands for slots
SET @change = IF(EXISTS (SELECT 1 FROM information_schema.COLUMNS
    WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'pipelines' AND COLUMN_NAME = 'writes'), 'DO 0',
  'ALTER TABLE pipelines
    ADD writes       BIGINT UNSIGNED NOT NULL DEFAULT 0,
    ADD stopped_at   DATETIME(6) NULL,
    ADD recovered_at DATETIME(6) NULL,
    ADD gate         BLOB NULL');
PREPARE alteration FROM @change;
EXECUTE alteration;

-- queue:    the destination, while the entry waits for room there
-- deadline: of the latest call
SET @change = IF(EXISTS (SELECT 1 FROM information_schema.COLUMNS
    WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'entries' AND COLUMN_NAME = 'destination'), 'DO 0',
  'ALTER TABLE entries
    ADD destination VARBINARY(255) NOT NULL DEFAULT '''',
    ADD queue       VARBINARY(255) NOT NULL DEFAULT '''',
    ADD suspect     BOOLEAN NOT NULL DEFAULT FALSE,
    ADD deadline    DATETIME(6) NULL,
    MODIFY chore    ENUM(''none'',''call'',''await'',''decide'',''write_success'',''write_refusal'',''repeat'',''look_up'') NOT NULL,
    DROP KEY chores,
    ADD KEY chores (pipeline, chore, queue, part, due_at)');
PREPARE alteration FROM @change;
EXECUTE alteration;
DEALLOCATE PREPARE alteration;

-- No open attempt's deadline is later than this.
UPDATE entries SET deadline = GREATEST(due_at, changed_at) WHERE deadline IS NULL AND state IN ('sending','in_doubt');

UPDATE entries SET chore = 'repeat' WHERE chore = 'call' AND state = 'in_doubt';

-- The same as pipelines.gate, for each destination that is paused, failing or contended for.
CREATE TABLE IF NOT EXISTS gates (
  pipeline    INT UNSIGNED NOT NULL,
  destination VARBINARY(255) NOT NULL,
  gate        BLOB NOT NULL,
  PRIMARY KEY (pipeline, destination)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;
