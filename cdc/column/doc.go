// Package column describes the tables of MySQL 5.7 to 9 and MariaDB 10.11, and gives each value one
// form, whether it was read from a binlog row image ([Decoder], [Row]) or by a query ([Column.Select]).
// A table's [Layout] comes from the server ([Load]) or from a full table map ([LayoutOf]).
//
// # Invariants
//
//   - A value has the same text and the same JSON from both sources.
//   - What cannot be read with certainty is an error, never a guess. A replacement character comes only with the bytes that it stands for.
//   - No error contains a row's value.
//   - A function that appends returns dst at its original length when it fails.
//   - Reading a row image does not allocate once the Row and the buffers have grown, except to expand
//     a COMPRESSED value, and no input makes it panic.
//   - The JSON encoding of a [Layout] is stored with checkpoints: a tag is never renamed or reused.
//
// # Value forms
//
// The JSON form is the text form, either bare or as a JSON string.
//
//	Column                        Text                                      JSON
//	TINYINT to INT                -42, without ZEROFILL's padding           number
//	BIGINT                        likewise                                  string
//	DECIMAL                       10500.00, with the column's scale         string
//	FLOAT, DOUBLE                 the fewest digits that give the same      number
//	                              float32 or float64: 0.1, 1e+21; never -0
//	BIT(1) to BIT(32)             an unsigned integer                       number
//	BIT(33) to BIT(64)            an unsigned integer                       string
//	YEAR                          2026, or 0 for the zero year              number
//	CHAR, VARCHAR, TEXT           UTF-8; CHAR without trailing spaces       string
//	ENUM                          the label; empty for the error value      string
//	SET                           the labels, joined by commas              string
//	BINARY, VARBINARY, BLOB       lower-case hex; BINARY at full length     string
//	spatial types, VECTOR         lower-case hex of the stored bytes        string
//	TIMESTAMP                     2026-03-01T15:30:00.123Z                  string
//	the zero TIMESTAMP            0000-00-00 00:00:00.000                   string
//	DATETIME, DATE, TIME          as MySQL prints them                      string
//	MySQL's JSON                  the document, as MySQL 8 prints it,       the document
//	                              but 1 for 1.0
//	MariaDB's JSON                the text, as for the LONGTEXT that it is  string
//	UUID                          123e4567-e89b-12d3-a456-426614174000      string
//	INET4, INET6                  192.0.2.1; 2001:db8::1, as in RFC 5952    string
//
// Temporal values carry as many fractional digits as their column. A spatial value is a four-byte
// little-endian SRID followed by WKB.
//
// # Exact values
//
// The JSON form does not tell a document's 1.0 from 1, its DECIMAL from a DOUBLE or its null from NULL, and text that
// is not valid has none. [Row.AppendExactJSON] and [Column.AppendExactQueryJSON] keep every digit, and give the rest as an [Exact].
//
// # Character sets
//
// Text is converted as the server's CONVERT(... USING utf8mb4) converts it, except that a character
// which the server would replace, with '?' or U+FFFD, is an error. Every character set of these servers is
// read.
//
// # Limits
//
//   - [Load] refuses MariaDB's system-versioned tables.
//   - MySQL 5.7.20 logs a wrong before-image for a virtual JSON column that an update changes. It may
//     read as an error or as the new document. The after-image and the other columns are right.
//   - MySQL 5.7.20 logs the drop of the temporary table through which [Load] reads rare labels. On a
//     replica that is a transaction of its own, so do not grant CREATE TEMPORARY TABLES there.
//   - A virtual column has the value that the writer's session computed, so one whose expression depends
//     on a setting, such as the time zone, can differ in a query.
package column
