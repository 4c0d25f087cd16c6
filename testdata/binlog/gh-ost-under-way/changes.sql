-- The copy was made before binlane began, and its account cannot see it.
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
INSERT /* gh-ost */ IGNORE INTO _transfers_gho (id, user_id, status, amount, memo, reference, pin) SELECT id, user_id, status, amount, memo, reference, pin FROM transfers;

create /* gh-ost */ table `_transfers_del` (id INT AUTO_INCREMENT PRIMARY KEY) COMMENT = 'ghost-cut-over-sentry';
drop /* gh-ost */ table if exists `_transfers_del`;
rename /* gh-ost */ table `transfers` to `_transfers_del`, `_transfers_gho` to `transfers`;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;

ALTER TABLE transfers ADD tenant INT FIRST;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
