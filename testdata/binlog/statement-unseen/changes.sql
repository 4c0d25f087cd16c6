-- This account cannot see whether the other table has a trigger.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

SET binlog_format = STATEMENT;
INSERT INTO requests VALUES (2, 's3cret');
