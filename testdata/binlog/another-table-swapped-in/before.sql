CREATE TABLE backup LIKE transfers;
INSERT INTO backup SELECT * FROM transfers;
