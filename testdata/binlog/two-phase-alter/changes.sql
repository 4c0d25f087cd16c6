-- MariaDB can log an ALTER at its start and again at its end. One that fails changes nothing.
SET @unused = 0 /*M! , binlog_alter_two_phase = ON */;
ALTER TABLE transfers ADD tenant BIGINT NULL FIRST, ALGORITHM = COPY;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
