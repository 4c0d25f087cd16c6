-- A table that was no copy under way brings rows that the log never showed as moves.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

RENAME TABLE transfers TO broken, backup TO transfers;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
