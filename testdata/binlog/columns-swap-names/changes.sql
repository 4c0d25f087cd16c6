-- A name means the column that has it at that time.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers CHANGE user_id payee BIGINT NULL, CHANGE payee user_id BIGINT NULL;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
