CREATE /* gh-ost */ TABLE `_transfers_ghc` (id BIGINT AUTO_INCREMENT PRIMARY KEY, hint VARCHAR(64) CHARSET ascii NOT NULL);
create /* gh-ost */ table `{schema}`.`_transfers_gho` like `{schema}`.`transfers`;
alter /* gh-ost */ table `{schema}`.`_transfers_gho` ADD payee BIGINT NULL DEFAULT 99 AFTER id, MODIFY status ENUM('PREPARATION', 'DONE', 'DELAY');
