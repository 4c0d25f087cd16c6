-- A change to a row that stays in the trigger status is no move.
UPDATE transfers SET amount = 5, memo = 'edited' WHERE id = 4;
UPDATE transfers SET status = 'PREPARATION', pin = '0000' WHERE id = 4;
