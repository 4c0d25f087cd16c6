-- MySQL has them from 8.3 on.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

SET @unused = 0 /*!80300 , gtid_next = 'AUTOMATIC:batch_7' */;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
FLUSH BINARY LOGS;

SET @unused = 0 /*!80300 , gtid_next = 'AUTOMATIC' */;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
