ALTER TABLE transfers ADD extra JSON AFTER id;
UPDATE transfers SET extra = JSON_OBJECT('a', 1, 'long', REPEAT('x', 20));
