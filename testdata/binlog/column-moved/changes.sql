-- Payer and payee have one type, so no table map shows that they changed places.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers MODIFY payee BIGINT NULL DEFAULT 99 AFTER id;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;

ALTER TABLE transfers MODIFY user_id BIGINT NULL AFTER id;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
