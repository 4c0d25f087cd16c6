-- Amazon RDS writes its heartbeat and its notes as statements, and rotates the log often.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

SET binlog_format = STATEMENT;
INSERT INTO mysql.rds_heartbeat2(id, value) values (1, 1772379000123) ON DUPLICATE KEY UPDATE value = 1772379000123;
DELETE FROM mysql.rds_sysinfo where name = 'innodb_txn_key';
SET binlog_format = ROW;
FLUSH BINARY LOGS;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
