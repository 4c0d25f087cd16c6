-- The trigger is gone when the statement is read.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

SET binlog_format = STATEMENT;
INSERT INTO requests VALUES (2, 's3cret');
DROP TRIGGER starts;
