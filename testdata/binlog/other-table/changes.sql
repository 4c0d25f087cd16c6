-- A table with the same columns is not ours.
INSERT INTO archive SELECT * FROM transfers;
BEGIN;
UPDATE archive SET status = 'PREPARATION';
UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
COMMIT;
