-- A row without a user is reported, and again once it has one.
INSERT INTO transfers (id, user_id, status) VALUES (5, NULL, 'PREPARATION');
UPDATE transfers SET user_id = 7 WHERE id = 5;
