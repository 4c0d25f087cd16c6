-- +goose NO TRANSACTION
-- +goose Up

-- identity:          random; tells this ledger from another of the same name
-- topic_id:          Kafka's, which a topic that is made again does not share; empty if the brokers give none
-- wanted_partitions: the count that binlane repartition asked for, until it is pinned; otherwise 0
-- topic_round:       grows whenever a repartition has to look at the topic's end again
SET @change = IF(EXISTS (SELECT 1 FROM information_schema.COLUMNS
    WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'pipelines' AND COLUMN_NAME = 'identity'), 'DO 0',
  'ALTER TABLE pipelines
    ADD identity          VARBINARY(64) NOT NULL DEFAULT '''',
    ADD topic_id          VARBINARY(32) NOT NULL DEFAULT '''',
    ADD wanted_partitions INT NOT NULL DEFAULT 0,
    ADD topic_round       BIGINT UNSIGNED NOT NULL DEFAULT 0');
PREPARE alteration FROM @change;
EXECUTE alteration;
DEALLOCATE PREPARE alteration;
