-- MySQL 5.7 and MariaDB let a column's name follow its table's.
SET @name = IF(VERSION() LIKE '5.7%' OR VERSION() LIKE '%MariaDB%', 'transfers.memo', 'memo');
SET @alter = CONCAT('ALTER TABLE transfers MODIFY ', @name, ' VARCHAR(500)');
PREPARE alteration FROM @alter;
EXECUTE alteration;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers DROP reference;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
