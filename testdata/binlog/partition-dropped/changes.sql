-- Archiving loses no move.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers DROP PARTITION old;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
