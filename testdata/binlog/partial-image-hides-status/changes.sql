-- This update gives a row in the trigger status another user, and logs neither status.
SET binlog_row_image = MINIMAL;
UPDATE transfers SET user_id = 7 WHERE id = 4;
