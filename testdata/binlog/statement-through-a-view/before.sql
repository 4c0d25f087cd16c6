CREATE VIEW booked AS SELECT id, status FROM transfers;
