-- A temporary table hides the real one from its session.
CREATE TEMPORARY TABLE transfers (id INT, status TEXT);
ALTER TABLE transfers ADD n INT FIRST;
INSERT INTO transfers VALUES (1, 1, 'PREPARATION');
DROP TEMPORARY TABLE transfers;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
