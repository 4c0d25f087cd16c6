-- MariaDB hides a hash of the key at the end of each row. MySQL has no such key.
ALTER TABLE transfers ADD note TEXT /*M! , ADD UNIQUE (memo) */;

UPDATE transfers SET status = 'PREPARATION', memo = 'a' WHERE id = 1;

ALTER TABLE transfers DROP note /*M! , DROP KEY memo */;

UPDATE transfers SET status = 'PREPARATION', memo = 'b' WHERE id = 2;
