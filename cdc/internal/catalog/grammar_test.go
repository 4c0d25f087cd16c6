package catalog

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// corners of the servers' grammars, one to a line. Each is a change to the table, after any statements that prepare for it.
// A tilde marks those that may leave only a sketch.
const corners = `ADD a ENUM('yes', 'sure?')
ADD a SET('?', '😀', 'a😀b')
ADD a ENUM('é?', '이') CHARACTER SET utf16
~ ADD a ENUM('a', '이', 'x😀') CHARACTER SET latin1
~ ADD a ENUM('a?', 'é') CHARACTER SET binary
~ ADD a ENUM('a\0b', 'c')
~ ADD a ENUM(x'ff', 'c')
~ SET character_set_connection = latin1; ADD a ENUM('é', '이')
~ SET character_set_connection = binary; ADD a ENUM('é')
~ ALTER TABLE t ADD a ENUM('é', 'b?'); CONVERT TO CHARACTER SET latin1
~ ALTER TABLE t ADD a ENUM('a', 'b'); CONVERT TO CHARACTER SET ucs2
ALTER TABLE t ADD a ENUM('😀', 'b?'); CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin
MODIFY t.memo VARCHAR(500)
MODIFY $s.t.memo VARCHAR(500)
MODIFY .memo VARCHAR(500)
MODIFY COLUMN t . memo VARCHAR(500) FIRST
CHANGE t.memo t.note TEXT
ADD t.a INT, ADD (t.b INT, .c INT)
DROP t.memo
DROP COLUMN $s.t.memo
ALTER t.memo SET DEFAULT 'a', ADD a INT
ADD a VARCHAR(10.5)
ADD a SQL_TSI_YEAR
~ ADD a BIT(0)
~ ADD a BLOB(0), ADD b TEXT(0)
~ ADD a VARCHAR(70000), ADD b VARBINARY(70000), ADD c VARCHAR(20000), ADD d VARCHAR(5000000)
~ ALTER TABLE t ADD a VARCHAR(30000) CHARACTER SET latin1; CONVERT TO CHARACTER SET utf8mb4
~ ADD a INT DEFAULT \N
~ ADD a INT NOT \N
ADD a INT NOT NULL ENABLE
ADD a INT NULL AUTO_INCREMENT UNIQUE
~ ADD a INT AUTO_INCREMENT NULL UNIQUE
~ ADD a SERIAL NULL
~ SET explicit_defaults_for_timestamp = OFF; ADD a TIMESTAMP AS (NULL)
~ ADD a INT DEFAULT t.id
~ ADD a INT DEFAULT CASE WHEN id IS NOT NULL THEN NULL ELSE 2 END NOT NULL
~ ADD a DATE DEFAULT {d '2020-01-01'} NOT NULL
~ ADD a CHAR(9) DEFAULT @@version_comment
CREATE SEQUENCE s; ADD a INT DEFAULT NEXT VALUE FOR $s.s NOT NULL
~ ADD a CHAR(3) BINARY COLLATE utf8mb4_general_ci
ADD a CHAR(3) COLLATE uca1400_as_cs
~ ADD a CHAR(3) COLLATE DEFAULT
ADD a CHAR(3) CHARACTER SET latin1 COLLATE DEFAULT
ADD a CHAR(3) CHARACTER SET utf8mb4, ADD b CHAR(3) CHARACTER SET utf8mb3, ADD c NCHAR(3), ADD d CHAR(3) UNICODE
SET character_set_collations = 'utf8mb4=utf8mb4_bin,latin1=latin1_bin'; ADD a CHAR(3) CHARSET utf8mb4, ADD b CHAR CHARSET latin1, ADD c CHAR CHARSET utf8mb3
SET character_set_collations = ''; ADD a CHAR(3) CHARACTER SET utf8mb4
COLLATE uca1400_as_cs, ADD a CHAR(3)
~ COLLATE DEFAULT, ADD a CHAR(3)
~ ALTER TABLE t CHARSET latin1; CHARACTER SET DEFAULT, ADD a CHAR(3)
~ ALTER TABLE t CONVERT TO CHARSET latin1; CONVERT TO CHARACTER SET DEFAULT
~ CONVERT TO CHARACTER SET latin1 COLLATE DEFAULT
CONVERT TO CHARACTER SET latin1 COLLATE latin1_bin, MODIFY memo VARCHAR(191) CHARACTER SET latin1 COLLATE latin1_bin
~ CONVERT TO CHARACTER SET latin1, ADD a CHAR(3) CHARACTER SET utf8mb4, MODIFY memo CHAR(3) BINARY
~ CONVERT TO CHARACTER SET latin1, DEFAULT CHARSET latin1 COLLATE latin1_bin
~ ADD a JSON COLLATE utf8mb4_general_ci
ADD a VECTOR(3) NOT NULL
ALTER TABLE t ADD a VECTOR(3) NOT NULL; ADD VECTOR INDEX (a), ADD b INT
ADD vector INT, ADD period INT, ADD system INT
ALTER TABLE t ADD period INT; DROP period
SET sql_mode = ORACLE; ADD a INT, ADD b VARCHAR2(9), ADD c NUMBER, ADD d NUMBER(9,2), ADD e RAW(4), ADD f CLOB, ADD g BLOB, ADD h DATE, ADD i BLOB(9)
~ SET sql_mode = ORACLE; ADD a mariadb_schema.DATE
SET sql_mode = MAXDB; ADD a INT, ADD b TIMESTAMP(3) NULL
~ ADD a oracle_schema.DATE, ADD b maxdb_schema.TIMESTAMP
ADD a DATE NOT NULL, ADD b DATE NOT NULL, ADD PERIOD FOR p (a, b)
ADD a DATE, ADD b DATE, ADD PERIOD IF NOT EXISTS FOR p (a, b)
ALTER TABLE t ADD a DATE, ADD b DATE, ADD PERIOD FOR p (a, b); DROP PERIOD FOR p
ADD PRIMARY KEY IF NOT EXISTS (memo), ADD a INT
ADD a INT WITHOUT SYSTEM VERSIONING
SET sql_mode = IGNORE_BAD_TABLE_OPTIONS; ADD a INT colour = 'red' NOT NULL, flavour = 7
ADD a INT, PASSWORD 'x' INSERT_METHOD = NO CONNECTION 'y' UNION = ()
ADD a INT, SEQUENCE = 0
ADD a INT, ENGINE = innobase
ADD a INT, TABLESPACE innodb_file_per_table STORAGE DISK
ADD a INT, ALGORITHM DEFAULT, LOCK DEFAULT
ADD a INT REFERENCES $s.t (id) MATCH FULL ON DELETE CASCADE
ADD CONSTRAINT c CHECK (id > 0), ADD a INT CONSTRAINT d CHECK (a > 0) ENFORCED
ADD INDEX i TYPE BTREE (memo), ADD a INT
DROP PRIMARY KEY, ADD CONSTRAINT t.pk PRIMARY KEY (id, memo(3))
ALTER TABLE t ADD a BLOB(0); DROP a, ADD b INT`

// Every corner that a server accepts must lead to the server's own layout.
func TestCornersOfTheGrammarsAreFollowed(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		if version := server.Version(); version == "8.0" || version == "9" {
			return // their grammars hardly differ from 8.4's
		}
		b, accepted := newBench(t, server), 0
		for corner := range strings.SplitSeq(corners, "\n") {
			corner, rough := strings.CutPrefix(corner, "~ ")
			b.names("utf8mb4")
			b.run("SET sql_mode = '', explicit_defaults_for_timestamp = ON /*M!110201 , character_set_collations = DEFAULT */; " +
				"DROP TABLE IF EXISTS t; CREATE TABLE t (id INT PRIMARY KEY, memo VARCHAR(20))")
			cut := strings.LastIndex(corner, "; ") + 1
			err := b.send(corner[:cut] + "ALTER TABLE t " + corner[cut:])
			b.follow()
			if err != nil {
				continue
			}
			accepted++
			if !b.known() && (!rough || b.catalog.Sketch(b.name) == nil) {
				t.Errorf("the layout is unknown after %s", corner)
			}
		}
		t.Logf("%d accepted", accepted)
		if accepted < 30 {
			t.Errorf("only %d were accepted", accepted)
		}
	}, stack.MariaDB11)
}
