CREATE TABLE transfers (
  id        BIGINT NOT NULL PRIMARY KEY,
  user_id   BIGINT NULL,
  status    ENUM('DELAY', 'PREPARATION', 'DONE') NULL,
  amount    DECIMAL(12, 2) NOT NULL DEFAULT 100,
  memo      TEXT NULL,
  reference INT NULL UNIQUE,
  pin       VARCHAR(20) NOT NULL DEFAULT 's3cret'
) CHARACTER SET utf8mb4;

INSERT INTO transfers (id, user_id, status, reference) VALUES
  (1, 7, 'DELAY', 30),
  (2, 7, 'DELAY', 20),
  (3, 8, 'DELAY', 10),
  (4, 9, 'PREPARATION', 40);
