-- REPLACE logs an update, or a delete and an insert. Both fold alike.
REPLACE INTO transfers (id, user_id, status, reference) VALUES (4, 9, 'PREPARATION', 40);
REPLACE INTO transfers (id, user_id, status, reference) VALUES (1, 7, 'PREPARATION', 30);
-- This one replaces row 2, by its reference.
REPLACE INTO transfers (id, user_id, status, reference) VALUES (5, 7, 'PREPARATION', 20);
