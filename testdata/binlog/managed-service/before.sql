CREATE TABLE IF NOT EXISTS mysql.rds_heartbeat2 (id INT PRIMARY KEY, value BIGINT) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS mysql.rds_sysinfo (name VARCHAR(25), value VARCHAR(50)) ENGINE = InnoDB;
