-- The copies of rows in the trigger status are no moves.
CREATE /* gh-ost */ TABLE `_transfers_ghc` (id BIGINT AUTO_INCREMENT PRIMARY KEY, hint VARCHAR(64) CHARSET ascii NOT NULL);
create /* gh-ost */ table `{schema}`.`_transfers_gho` like `{schema}`.`transfers`;
alter /* gh-ost */ table `{schema}`.`_transfers_gho` ADD payee BIGINT NULL DEFAULT 99 AFTER id, MODIFY status ENUM('PREPARATION', 'DONE', 'DELAY');

UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
INSERT /* gh-ost */ IGNORE INTO _transfers_gho (id, user_id, status, amount, memo, reference, pin) SELECT id, user_id, status, amount, memo, reference, pin FROM transfers;

create /* gh-ost */ table `_transfers_del` (id INT AUTO_INCREMENT PRIMARY KEY) COMMENT = 'ghost-cut-over-sentry';
drop /* gh-ost */ table if exists `_transfers_del`;
rename /* gh-ost */ table `transfers` to `_transfers_del`, `_transfers_gho` to `transfers`;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;

DROP TABLE _transfers_ghc, _transfers_del;
ALTER TABLE transfers DROP payee;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
