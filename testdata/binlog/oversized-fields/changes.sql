-- Fields that would not fit a Kafka record are left out. The move is not.
UPDATE transfers SET status = 'PREPARATION', memo = REPEAT('x', 600000) WHERE id = 1;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
