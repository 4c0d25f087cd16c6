-- Byte 0x81 is no character in cp1250. It costs its own record a value, and stops nothing.
UPDATE transfers SET status = 'PREPARATION', memo = x'81' WHERE id = 1;
UPDATE transfers SET status = 'PREPARATION', user_id = x'81' WHERE id = 2;
UPDATE transfers SET status = 'PREPARATION', user_id = REPEAT('7', 1021) WHERE id = 3;
