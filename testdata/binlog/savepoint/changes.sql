-- What follows a savepoint is undone, whether it is a move or the end of one.
BEGIN;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
SAVEPOINT s;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
UPDATE transfers SET status = 'DONE' WHERE id = 1;
ROLLBACK TO s;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
COMMIT;
