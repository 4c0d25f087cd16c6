-- A row that is inserted in the trigger status comes from nowhere.
INSERT INTO transfers (id, user_id, status) VALUES (5, 7, 'PREPARATION'), (6, 7, 'DELAY');
BEGIN;
INSERT INTO transfers (id, user_id, status) VALUES (7, 8, 'DELAY');
UPDATE transfers SET status = 'PREPARATION' WHERE id = 7;
COMMIT;
