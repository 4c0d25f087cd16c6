-- An exchange with a table that the log shows to be empty brings in no rows.
CREATE TABLE transfers_swap LIKE transfers;
ALTER TABLE transfers_swap REMOVE PARTITIONING;

ALTER TABLE transfers EXCHANGE PARTITION old WITH TABLE transfers_swap;

TRUNCATE transfers_swap;

ALTER TABLE transfers EXCHANGE PARTITION later WITH TABLE transfers_swap;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;

-- Now it holds the rows of the last exchange.
ALTER TABLE transfers EXCHANGE PARTITION later WITH TABLE transfers_swap;
