-- +goose NO TRANSACTION
-- +goose Up

-- state_at: of the entry's latest change of state, or NULL if none is known. Unlike changed_at, a writeback leaves it.
SET @change = IF(EXISTS (SELECT 1 FROM information_schema.COLUMNS
    WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'entries' AND COLUMN_NAME = 'state_at'), 'DO 0',
  'ALTER TABLE entries ADD state_at DATETIME(6) NULL');
PREPARE alteration FROM @change;
EXECUTE alteration;
DEALLOCATE PREPARE alteration;
