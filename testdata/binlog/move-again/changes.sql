-- Each move has a record of its own.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
UPDATE transfers SET status = 'DELAY' WHERE id = 1;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
