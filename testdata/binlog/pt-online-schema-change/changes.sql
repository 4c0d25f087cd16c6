-- The copy is created from the text of the definition, and kept up by triggers.
CREATE TABLE `{schema}`.`_transfers_new` (
  `id` bigint(20) NOT NULL,
  `user_id` bigint(20) DEFAULT NULL,
  `status` enum('DELAY','PREPARATION','DONE') DEFAULT NULL,
  `amount` decimal(12,2) NOT NULL DEFAULT '100.00',
  `memo` text,
  `reference` int(11) DEFAULT NULL,
  `pin` varchar(20) NOT NULL DEFAULT 's3cret',
  PRIMARY KEY (`id`),
  UNIQUE KEY `reference` (`reference`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
ALTER TABLE `{schema}`.`_transfers_new` ADD payee BIGINT NULL DEFAULT 99 AFTER id;
CREATE TRIGGER pt_osc_transfers_upd AFTER UPDATE ON transfers FOR EACH ROW
  REPLACE INTO _transfers_new (id, user_id, status, amount, memo, reference, pin) VALUES (NEW.id, NEW.user_id, NEW.status, NEW.amount, NEW.memo, NEW.reference, NEW.pin);
INSERT LOW_PRIORITY IGNORE INTO _transfers_new (id, user_id, status, amount, memo, reference, pin) SELECT id, user_id, status, amount, memo, reference, pin FROM transfers LOCK IN SHARE MODE;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

RENAME TABLE transfers TO _transfers_old, _transfers_new TO transfers;
DROP TABLE IF EXISTS _transfers_old;
DROP TRIGGER IF EXISTS pt_osc_transfers_upd;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;

ALTER TABLE transfers MODIFY payee BIGINT NULL AFTER user_id;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
