-- A name means the column that has it at that time.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers CHANGE amount fee DECIMAL(12, 2) NOT NULL, CHANGE fee amount DECIMAL(12, 2) NOT NULL;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;

-- So this gives the transfers that wait to other users.
ALTER TABLE transfers CHANGE user_id payee BIGINT NULL, CHANGE payee user_id BIGINT NULL;
