-- The transfer must reach its new user's lane, unless it goes back in the same transaction.
UPDATE transfers SET user_id = 7 WHERE id = 4;
BEGIN;
UPDATE transfers SET user_id = 8 WHERE id = 4;
UPDATE transfers SET user_id = 7 WHERE id = 4;
COMMIT;
UPDATE transfers SET user_id = 8 WHERE id = 1;
