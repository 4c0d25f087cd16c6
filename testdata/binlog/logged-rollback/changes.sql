-- A transaction that did what cannot be undone has its undone rows logged, and then the rollback.
CREATE TEMPORARY TABLE scratch (n INT);
BEGIN;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
DROP TEMPORARY TABLE scratch;
INSERT INTO plain VALUES (1);
ROLLBACK;

BEGIN;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
SAVEPOINT s;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
INSERT INTO plain VALUES (2);
CREATE TEMPORARY TABLE scratch (n INT);
ROLLBACK TO s;
COMMIT;
