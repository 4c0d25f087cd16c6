-- An account that sees all triggers, views and functions can tell that none leads to the table.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

SET binlog_format = STATEMENT;
INSERT INTO requests VALUES (2, 's3cret');
UPDATE requests SET note = CONCAT(note, 'transfers');
REPLACE INTO checksums SELECT COUNT(*) FROM transfers;
SET binlog_format = ROW;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
