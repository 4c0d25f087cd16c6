-- The text of each statement is logged beside its rows.
SET /*!50700 binlog_rows_query_log_events */ /*M! binlog_annotate_row_events */ = ON;
UPDATE transfers SET status = 'PREPARATION', pin = 's3cret' WHERE id = 1;
