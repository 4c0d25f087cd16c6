-- A statement is logged in its client's character set.
SET NAMES latin1;
ALTER TABLE transfers MODIFY memo ENUM('é') CHARACTER SET utf8mb4;
SET NAMES utf8mb4;

UPDATE transfers SET status = 'PREPARATION', memo = 1 WHERE id = 1;
