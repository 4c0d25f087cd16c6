-- information_schema cannot tell these labels apart, and the last statement cannot be undone.
ALTER TABLE transfers ADD answer ENUM('yes', 'sure?'), MODIFY status ENUM('DELAY', 'PREPARATION', 'DONE', 'really?', '😀');

UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers DROP reference, MODIFY status ENUM('DELAY', 'PREPARATION', 'DONE');

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
