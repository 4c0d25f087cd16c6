-- Only the move to the trigger status makes a record.
UPDATE transfers SET amount = 10500, memo = '월세 "3월"' WHERE id = 1;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
UPDATE transfers SET status = 'DONE' WHERE id = 1;
UPDATE transfers SET status = 'DONE' WHERE id = 2;
