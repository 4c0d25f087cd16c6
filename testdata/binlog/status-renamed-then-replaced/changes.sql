-- Another column takes the name by which the status was still found.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers ADD next_status VARCHAR(16) NOT NULL DEFAULT 'PREPARATION';
ALTER TABLE transfers CHANGE status old_status ENUM('DELAY', 'PREPARATION', 'DONE');
ALTER TABLE transfers CHANGE next_status status VARCHAR(16) NOT NULL;
