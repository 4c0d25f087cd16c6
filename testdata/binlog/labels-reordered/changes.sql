-- The log holds a label's number. Read with today's labels, the second update would be a move and the first none.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
UPDATE transfers SET status = 'DONE' WHERE id = 2;

ALTER TABLE transfers MODIFY status ENUM('DONE', 'DELAY', 'PREPARATION') NULL;

UPDATE transfers SET status = 'DELAY' WHERE id = 2;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
