ALTER TABLE transfers DROP KEY reference;
CREATE TABLE imported LIKE transfers;
ALTER TABLE transfers PARTITION BY KEY () PARTITIONS 1;
