-- As when a dump is loaded.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
TRUNCATE transfers;

DROP TABLE IF EXISTS transfers;

CREATE TABLE transfers (memo TEXT, status CHAR(11), amount DECIMAL(12, 2), user_id INT, id INT PRIMARY KEY);

INSERT INTO transfers VALUES ('new', 'PREPARATION', 5, 6, 70);
