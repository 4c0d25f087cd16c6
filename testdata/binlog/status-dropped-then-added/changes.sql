-- No row changes while the column is missing.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers DROP status;
ALTER TABLE transfers ADD status VARCHAR(16) NOT NULL DEFAULT 'PREPARATION';
