-- For a moment there is no table.
CREATE /* gh-ost */ TABLE `_transfers_ghc` (id BIGINT AUTO_INCREMENT PRIMARY KEY, hint VARCHAR(64) CHARSET ascii NOT NULL);
create /* gh-ost */ table `{schema}`.`_transfers_gho` like `{schema}`.`transfers`;
alter /* gh-ost */ table `{schema}`.`_transfers_gho` ADD payee BIGINT NULL DEFAULT 99 AFTER id, MODIFY status ENUM('PREPARATION', 'DONE', 'DELAY');

UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
INSERT /* gh-ost */ IGNORE INTO _transfers_gho (id, user_id, status, amount, memo, reference, pin) SELECT id, user_id, status, amount, memo, reference, pin FROM transfers;

alter /* gh-ost */ table `transfers` rename `_transfers_del`;

alter /* gh-ost */ table `_transfers_gho` rename `transfers`;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
