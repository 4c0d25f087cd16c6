CREATE TABLE t (
  id BIGINT UNSIGNED PRIMARY KEY,
  user_id INT NOT NULL,
  status ENUM('DELAY', 'PREPARATION') NOT NULL,
  flags SET('urgent', 'booked'),
  amount DECIMAL(18,2),
  rate DOUBLE,
  weight FLOAT,
  account_no VARCHAR(100),
  holder CHAR(10) CHARACTER SET euckr,
  payee VARCHAR(10) CHARACTER SET gb18030,
  memo TEXT CHARACTER SET utf16,
  token BINARY(8),
  mask BIT(12),
  fiscal YEAR,
  due DATETIME(3),
  day DATE,
  delay TIME(1),
  created TIMESTAMP(6),
  missing POINT,
  extra JSON
);
INSERT INTO t VALUES (
  42, 7, 'PREPARATION', 'urgent,booked', 10500, 0.035, 1.5, '3333011234567', '홍길동', '张😀', 'a "memo"',
  X'CAFE', 5, 2026, '2026-03-02 00:30:00.123', '2026-03-02', '-01:02:03.4', FROM_UNIXTIME(1772379000.123456), NULL,
  JSON_OBJECT('a', JSON_ARRAY(1, 70000, 2.5e0, 1.25, TRUE, DATE '2026-03-01', X'00'), 'b', 'text')
);
