-- The table map contradicts the layout.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

SET sql_log_bin = 0;
ALTER TABLE transfers ADD tenant INT FIRST;
SET sql_log_bin = 1;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
