-- A row that only changes its partition has not moved.
UPDATE transfers SET month = 2 WHERE id = 4;

UPDATE transfers SET month = 2, status = 'PREPARATION' WHERE id = 1;

-- The delete of the old copy, which has the same id, does not undo the new one's move.
BEGIN;
INSERT INTO transfers (id, user_id, status, month) VALUES (2, 7, 'PREPARATION', 2);
DELETE FROM transfers WHERE id = 2 AND month = 1;
COMMIT;

-- A move that is undone in another partition is none.
BEGIN;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
UPDATE transfers SET month = 2 WHERE id = 3;
UPDATE transfers SET status = 'DELAY' WHERE id = 3;
COMMIT;
