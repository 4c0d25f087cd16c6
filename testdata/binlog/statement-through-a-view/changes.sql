-- The statement does not name the table.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

SET binlog_format = STATEMENT;
UPDATE booked SET status = 'PREPARATION' WHERE id = 2;
