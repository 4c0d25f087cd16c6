-- A move that was rolled back never happened.
BEGIN;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
ROLLBACK;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
