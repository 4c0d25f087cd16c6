-- A row takes its place when it moves, not when it is first or last touched.
BEGIN;
UPDATE transfers SET amount = 5 WHERE id = 1;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
UPDATE transfers SET amount = 6 WHERE id = 3;
COMMIT;
