ALTER TABLE transfers MODIFY memo JSON;
UPDATE transfers SET memo = JSON_OBJECT('a', 1, 'long', REPEAT('x', 20));
