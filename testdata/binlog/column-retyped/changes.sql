-- Before MySQL 8 no table map shows a sign or a character set.
UPDATE transfers SET status = 'PREPARATION', user_id = 5 WHERE id = 1;

ALTER TABLE transfers MODIFY user_id BIGINT UNSIGNED NULL, MODIFY amount DECIMAL(18, 4) NOT NULL DEFAULT 100, MODIFY memo VARCHAR(20) CHARACTER SET euckr;

UPDATE transfers SET status = 'PREPARATION', user_id = 18446744073709551615, memo = '월세' WHERE id = 2;

ALTER TABLE transfers MODIFY user_id VARCHAR(30), MODIFY status VARCHAR(16), CONVERT TO CHARACTER SET utf8mb4;

UPDATE transfers SET status = 'PREPARATION', user_id = 'kim', memo = '월세🏠' WHERE id = 3;
