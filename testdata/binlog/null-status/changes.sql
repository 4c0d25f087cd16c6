-- NULL is a status like any other.
UPDATE transfers SET status = NULL WHERE id = 4;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 4;
