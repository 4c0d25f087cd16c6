-- MySQL logs which schemas a statement touched. MariaDB does not.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

SET binlog_format = STATEMENT;
INSERT INTO {schema}_2.beats VALUES (1);
SET binlog_format = ROW;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;

DROP SCHEMA {schema}_2;
