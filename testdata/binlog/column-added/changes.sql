-- A new first column shifts all the others.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers ADD tenant BIGINT NULL DEFAULT 99 FIRST;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;

ALTER TABLE transfers ADD (a DATETIME(3), b VARCHAR(300) DEFAULT 's3cret');

UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
