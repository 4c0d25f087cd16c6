-- One connection logs a statement, whatever the global setting is.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

SET binlog_format = STATEMENT;
UPDATE transfers SET status = 'PREPARATION', memo = 's3cret' WHERE id = 2;
