-- A deleted row makes no record, nor does one that is put back as it was.
BEGIN;
DELETE FROM transfers WHERE id = 4;
INSERT INTO transfers (id, user_id, status) VALUES (4, 9, 'PREPARATION');
COMMIT;
BEGIN;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
DELETE FROM transfers WHERE id = 1;
COMMIT;
DELETE FROM transfers;
