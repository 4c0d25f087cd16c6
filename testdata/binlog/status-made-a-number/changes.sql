-- No later status would equal the trigger.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers MODIFY status TINYINT;

UPDATE transfers SET status = 2 WHERE id = 2;
