-- MySQL 8 logs only the changes to a document, in an event of another type.
SET @unused = 0 /*!80003 , binlog_row_value_options = PARTIAL_JSON */;
UPDATE transfers SET status = 'PREPARATION', extra = JSON_SET(extra, '$.a', 2) WHERE id = 1;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
