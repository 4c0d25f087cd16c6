-- The statement does not name the table, or even its schema.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

SET binlog_format = STATEMENT;
USE {schema}_2;
INSERT INTO requests VALUES (2, 's3cret');
