-- A column before the user goes, and then one after it.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers DROP branch;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;

ALTER TABLE transfers DROP reference;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
