-- "from" is of the first image. The user and the fields are of the last.
BEGIN;
UPDATE transfers SET status = 'DONE' WHERE id = 1;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
UPDATE transfers SET user_id = 8 WHERE id = 1;
UPDATE transfers SET amount = 5 WHERE id = 1;
COMMIT;
