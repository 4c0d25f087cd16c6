-- The log lacks the document that the record needs. MySQL 5.7 and MariaDB always log all of it.
SET @unused = 0 /*!80003 , binlog_row_value_options = PARTIAL_JSON */;
UPDATE transfers SET status = 'PREPARATION', memo = JSON_SET(memo, '$.a', 2) WHERE id = 1;
