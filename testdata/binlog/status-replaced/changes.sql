-- Every row is in the trigger status now, without a move.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers DROP status, ADD status VARCHAR(16) NOT NULL DEFAULT 'PREPARATION';
