-- A minimal image does not tell where the row came from.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
SET binlog_row_image = MINIMAL;
UPDATE transfers SET status = 'PREPARATION', memo = 's3cret' WHERE id = 2;
SET binlog_row_image = FULL;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
