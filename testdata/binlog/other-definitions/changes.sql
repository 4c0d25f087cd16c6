-- None of this changes how the table is read.
CREATE TABLE odd (p POINT, k TEXT CHARACTER SET euckr, o BIGINT REFERENCES transfers (id)) COMMENT 'ALTER TABLE transfers DROP memo';
CREATE TABLE copy SELECT * FROM transfers;
CREATE TABLE transfers_2025 LIKE transfers;
ALTER TABLE transfers_2025 DROP status;
/* transfers */ RENAME TABLE copy TO transfers2;
DROP TABLE transfers2, transfers_2025;
CREATE TABLE IF NOT EXISTS transfers (n INT);
CREATE SCHEMA {schema}_2;
CREATE TABLE {schema}_2.transfers (n INT);
DROP SCHEMA {schema}_2;
CREATE USER {schema} IDENTIFIED BY 's3cret';
GRANT SELECT ON transfers TO {schema};
DROP USER {schema};
FLUSH PRIVILEGES;
CREATE VIEW seen AS SELECT * FROM transfers;
CREATE PROCEDURE p() BEGIN DELETE FROM transfers; COMMIT; END;
CREATE EVENT e ON SCHEDULE EVERY 1 YEAR DISABLE DO DELETE FROM transfers;
ANALYZE TABLE transfers;
OPTIMIZE TABLE transfers;
CREATE INDEX due ON transfers (status);
ALTER TABLE transfers COMMENT 's3cret', DROP KEY due;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
