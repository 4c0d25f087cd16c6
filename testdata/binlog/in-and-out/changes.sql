-- No other transaction ever sees these rows in the trigger status.
BEGIN;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
UPDATE transfers SET status = 'DONE' WHERE id = 1;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
UPDATE transfers SET status = 'DELAY' WHERE id = 2;
COMMIT;
