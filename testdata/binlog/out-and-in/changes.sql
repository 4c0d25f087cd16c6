-- No other transaction ever sees the row outside the trigger status. Only a new user counts.
BEGIN;
UPDATE transfers SET status = 'DELAY' WHERE id = 4;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 4;
COMMIT;
BEGIN;
UPDATE transfers SET status = 'DELAY' WHERE id = 4;
UPDATE transfers SET user_id = 8 WHERE id = 4;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 4;
COMMIT;
