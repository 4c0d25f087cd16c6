-- Generated and invisible columns are in the row.
ALTER TABLE transfers ADD doubled DECIMAL(14, 2) AS (amount * 2) VIRTUAL FIRST;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;

ALTER TABLE transfers ADD kept BIGINT AS (user_id + 1) STORED AFTER id, ADD unseen BIGINT DEFAULT 99 /*!80023 INVISIBLE */ /*M! INVISIBLE */ AFTER id;

UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
