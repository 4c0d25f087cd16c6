-- The table has no column for one of the fields.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
