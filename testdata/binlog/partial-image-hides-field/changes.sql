-- NOBLOB leaves the memo out, which matters only for a move.
SET binlog_row_image = NOBLOB;
UPDATE transfers SET status = 'DONE' WHERE id = 1;
UPDATE transfers SET status = 'PREPARATION', memo = 'logged' WHERE id = 2;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
