-- A new id is a new transfer.
UPDATE transfers SET id = 14 WHERE id = 4;
UPDATE transfers SET id = 13 WHERE id = 3;
BEGIN;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
UPDATE transfers SET id = 11 WHERE id = 1;
COMMIT;
BEGIN;
UPDATE transfers SET id = 24 WHERE id = 14;
UPDATE transfers SET id = 14 WHERE id = 24;
COMMIT;
