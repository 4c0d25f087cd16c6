-- A function calls a procedure, which writes the table.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

SET binlog_format = STATEMENT;
INSERT INTO requests VALUES (begun(2), 's3cret');
