CREATE SCHEMA {schema}_2;
CREATE TABLE {schema}_2.beats (n INT);
