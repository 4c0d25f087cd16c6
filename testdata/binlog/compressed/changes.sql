-- MySQL 8 compresses a whole transaction, and MariaDB each event's rows or statement.
SET @unused = 0 /*!80020 , binlog_transaction_compression = ON */ /*M! , GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10 */;
BEGIN;
UPDATE transfers SET status = 'PREPARATION', memo = REPEAT('a', 300) WHERE id = 1;
SAVEPOINT s;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
ROLLBACK TO s;
INSERT INTO transfers (id, user_id, status) VALUES (5, 7, 'PREPARATION');
DELETE FROM transfers WHERE id = 4;
COMMIT;

ALTER TABLE transfers ADD tenant INT FIRST;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
SET @unused = 0 /*M! , GLOBAL log_bin_compress = OFF */;
