-- An upsert is a move only for the rows that were not in the trigger status.
INSERT INTO transfers (id, user_id, status) VALUES (1, 7, 'PREPARATION'), (4, 9, 'PREPARATION'), (5, 8, 'PREPARATION')
  ON DUPLICATE KEY UPDATE status = 'PREPARATION', amount = 5;
