-- The configuration already has the name that the column gets while binlane is stopped.
UPDATE transfers SET status = 'PREPARATION', note = 'a' WHERE id = 1;
ALTER TABLE transfers CHANGE note remark TEXT;
UPDATE transfers SET status = 'PREPARATION', remark = 'b' WHERE id = 2;
ALTER TABLE transfers CHANGE remark memo TEXT;

UPDATE transfers SET status = 'PREPARATION', memo = 'c' WHERE id = 3;
