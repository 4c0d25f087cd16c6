-- No record can carry this id.
INSERT INTO transfers (id, user_id, status) VALUES (CONCAT('s3cret', REPEAT('1', 1015)), 7, 'PREPARATION');
