CREATE TABLE archive LIKE transfers;
