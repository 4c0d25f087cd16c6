-- A new table that was given a row is no longer empty.
CREATE TABLE staging LIKE transfers;
ALTER TABLE staging REMOVE PARTITIONING;

INSERT INTO staging (id, user_id, status) VALUES (1, 7, 'PREPARATION');

ALTER TABLE transfers EXCHANGE PARTITION old WITH TABLE staging;
