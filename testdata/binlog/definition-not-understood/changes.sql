-- The servers differ on what this type is, so only the column's place is known. The other columns are read.
ALTER TABLE transfers ADD odd BLOB(0) AFTER id;

UPDATE transfers SET status = 'PREPARATION', odd = 'x' WHERE id = 1;

ALTER TABLE transfers DROP reference;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;

ALTER TABLE transfers DROP odd;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
