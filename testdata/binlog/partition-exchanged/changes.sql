-- The rows of the other table come in unlogged.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers EXCHANGE PARTITION p0 WITH TABLE imported;
