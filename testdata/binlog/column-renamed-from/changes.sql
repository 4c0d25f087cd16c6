-- The configuration still has the old name.
UPDATE transfers SET status = 'PREPARATION', memo = 'a' WHERE id = 1;

ALTER TABLE transfers CHANGE memo note TEXT;

UPDATE transfers SET status = 'PREPARATION', note = 'b' WHERE id = 2;

ALTER TABLE transfers CHANGE note remark TEXT FIRST;

UPDATE transfers SET status = 'PREPARATION', remark = 'c' WHERE id = 3;
