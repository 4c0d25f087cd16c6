-- No later status would equal the trigger.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
DELETE FROM transfers WHERE status = 'PREPARATION';

ALTER TABLE transfers MODIFY status ENUM('DELAY', 'READY', 'DONE');
