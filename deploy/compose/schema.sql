-- MySQL's image runs this at its first start, after it has created the binlane account.

CREATE SCHEMA bank;

CREATE TABLE bank.transfers (
  id         BIGINT         NOT NULL AUTO_INCREMENT PRIMARY KEY,
  user_id    BIGINT         NOT NULL,
  status     VARCHAR(16)    NOT NULL,
  amount     DECIMAL(18, 2) NOT NULL,
  account_no VARCHAR(34)    NOT NULL,
  execute_at TIMESTAMP(6)   NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  -- The scheduler and a sweep both look for one status, in due order.
  KEY due (status, execute_at, id)
);

-- To follow the binlog.
GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO 'binlane'@'%';
-- UPDATE is for the scheduler and for writeback.
GRANT SELECT, UPDATE ON bank.transfers TO 'binlane'@'%';
-- For the position and the ledger. binlane creates this schema.
GRANT ALL ON binlane.* TO 'binlane'@'%';
