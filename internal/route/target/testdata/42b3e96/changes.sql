-- The release 42b3e96 published records.jsonl for these statements, on MySQL 8.4 with the columns in table.txt.
-- versions.sql has the rows that its copy then left in binlane_versions.
INSERT INTO source VALUES
  (1, 'é A', '2026-03-01 10:00:00.5', 19.90, 0.1, 'b', 'x,y', 257, X'00ff', '2026-03-01 10:00:00', 'a''b"\\😀', JSON_OBJECT('amount', 99999999999999.99, 'fee', 19.90), 'null'),
  (2, '', '2026-03-01', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[]'),
  (3, 'gone', '2026-03-01', -1, 1e21, 'a', '', 0, '', NULL, '', '{"a": [1.5, null, true, "1.0", 18446744073709551615]}', '"text"');
UPDATE source SET total = 5, doc = '{"b": 0.25}' WHERE id = 2;
UPDATE source SET id = 4 WHERE id = 2;
DELETE FROM source WHERE id = 3;
