CREATE SCHEMA {shop} CHARACTER SET utf8mb4;

CREATE TABLE {shop}.customers (id INT PRIMARY KEY, revision INT NOT NULL DEFAULT 0);

CREATE TABLE {shop}.orders (
  id INT PRIMARY KEY, revision INT NOT NULL, status VARCHAR(10) NOT NULL, total DECIMAL(12,2) NOT NULL,
  note TEXT, changed_at DATETIME(6) NOT NULL
);

CREATE TABLE {shop}.plain (
  id BIGINT AUTO_INCREMENT PRIMARY KEY, message_id VARCHAR(36) NOT NULL, message_type VARCHAR(100) NOT NULL,
  message_key VARCHAR(100), payload LONGTEXT
);
CREATE TABLE {shop}.tracked LIKE {shop}.plain;
ALTER TABLE {shop}.tracked ADD status VARCHAR(10) NOT NULL DEFAULT 'WAITING', ADD sent_at TIMESTAMP(6) NULL;

CREATE TABLE {shop}.message_journal (
  place BIGINT AUTO_INCREMENT PRIMARY KEY, topic VARCHAR(100) NOT NULL, message_id VARCHAR(36) NOT NULL,
  message_type VARCHAR(100) NOT NULL, message_key VARCHAR(100), payload LONGTEXT
);
CREATE TABLE {shop}.order_journal (
  id INT, revision INT, deleted BOOLEAN, PRIMARY KEY (id, revision, deleted)
);
