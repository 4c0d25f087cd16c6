package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// legacyTables are all empty unless they have rows. Each file must have the lines in has, and pass check after the changes in fill.
var legacyTables = []struct {
	name, definition, rows string
	has, fill              []string
}{{
	name: "composite",
	definition: `(trade_date DATE NOT NULL, seq INT NOT NULL, cust_no INT NOT NULL, amt DECIMAL(15,0), PRIMARY KEY (trade_date, seq),
		stat_cd CHAR(2) NOT NULL COMMENT '00:예약 10:준비 11:재시도 20:처리중 30:완료 90:실패', rsv_dtm CHAR(14), upd_dtm CHAR(14), err_msg VARCHAR(200))`,
	has: []string{
		"id: [trade_date, seq]", `trigger: ["10", "11"]`, `claimed: "20"`, `from: "00"`, `due_format: "%Y%m%d%H%i%s"`,
		`upd_dtm: "{now}"`, `# err_msg: "{answer.PATH}"`,
	},
	fill: []string{"time_zone: ", "time_zone: Asia/Seoul", `# err_msg: "{answer.PATH}"`, `err_msg: "{answer.message}"`},
}, {
	name: "by_user",
	definition: `(user_id INT NOT NULL, seq INT NOT NULL, amount INT, status ENUM('SCHEDULED', 'READY', 'SENDING', 'PAID', 'FAILED') NOT NULL,
		run_at BIGINT, paid_at INT UNSIGNED, updated_at BIGINT, PRIMARY KEY (user_id, seq))`,
	rows: "(1, 1, 5, 'PAID', 1767225600000, NULL, 1767225600000)",
	has:  []string{"id: [user_id, seq]", "user: user_id", "due_format: unix_millis", `paid_at: "{now|unix_seconds}"`, `updated_at: "{now|unix_millis}"`},
}, {
	name: "partitioned",
	definition: `(id BIGINT AUTO_INCREMENT, created_at DATETIME NOT NULL, user_id INT NOT NULL, amount INT, status TINYINT NOT NULL DEFAULT 0, due_at BIGINT,
		updated_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP, PRIMARY KEY (id, created_at))
		PARTITION BY RANGE (TO_DAYS(created_at)) (PARTITION p0 VALUES LESS THAN (TO_DAYS('2027-02-01')), PARTITION p1 VALUES LESS THAN MAXVALUE)`,
	has: []string{"id: id ", "trigger:   # fill in: nothing says which status means ready to be executed", "a new row has 0 by default", "due_format:   # fill in"},
	fill: []string{
		"trigger: ", "trigger: 1", "claimed: ", "claimed: 2", "succeeded: ", "succeeded: 3", "rejected: ", "rejected: 4", "from: ", "from: 0",
		"due_format: ", "due_format: unix_seconds", "time_zone: ", "time_zone: UTC",
	},
}, {
	name: "surrogate",
	definition: `(record_id BIGINT AUTO_INCREMENT PRIMARY KEY, uuid CHAR(36) NOT NULL UNIQUE, member_id INT NOT NULL, payee_id INT NOT NULL, amount INT,
		status TINYINT NOT NULL COMMENT 'scheduled=0, ready=1, processing=2, succeeded=3, failed=-1' CHECK (status IN (-1, 0, 1, 2, 3)),
		deleted BIT(1) NOT NULL DEFAULT b'0', bank_ref VARCHAR(40) NOT NULL DEFAULT '', completed_at DATETIME(6), execute_at TIMESTAMP NULL,
		FOREIGN KEY (payee_id) REFERENCES {name}.payees (id))`,
	has: []string{
		"id: record_id", "fields: [uuid, payee_id, amount]", `where: "deleted = 0"`, `rejected: "-1"`, `completed_at: "{now}"`, `# bank_ref: "{answer.PATH}"`,
		"payee_account_no: \"(SELECT p.`account_no` FROM", "payee_name: \"(SELECT COALESCE(p.`name`, '')", "AND deleted_at IS NULL)",
	},
}}

func TestInitFindsWhatALegacyTableShows(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		s := newScene(t, setting{mysql: server})
		s.exec(`CREATE TABLE {name}.payees (id INT PRIMARY KEY, name VARCHAR(40), account_no VARCHAR(34), account_pin CHAR(4), balance INT, deleted_at DATETIME);
			GRANT SELECT, UPDATE ON {name}.* TO {name}`)
		s.program.Env = append(s.program.Env, "MYSQL_DSN="+s.dsn())
		for _, table := range legacyTables {
			name := s.name + "." + table.name
			s.exec("CREATE TABLE " + name + " " + table.definition)
			if table.rows != "" {
				s.exec("INSERT INTO " + name + " VALUES " + table.rows)
			}
			s.command(0, "init", "--force", "--table", name, "--name", s.name, "--brokers", s.kafka.Addr())
			file := s.writtenFile()
			wantWords(t, file, table.has...)
			if strings.Contains(file, "p.`account_pin`") || strings.Contains(file, "p.`balance`") {
				t.Errorf("more than the payee's account leaves the database:\n%s", file)
			}
			if strings.Contains(file, "trigger:   #") {
				wantWords(t, s.command(exitUsage, "check").Log(), "source.trigger: has no value")
			}
			file = regexp.MustCompile(`(?m)^# (schedule:|  (from|due|due_format|time_zone):)`).ReplaceAllString(file, "$1")
			s.writeConfig(strings.NewReplacer(table.fill...).Replace(file) + "executor: {}\nstate: {schema: " + s.name + "_state}\n")
			if checked := s.watch(s.program.Start("check")); checked.ExitCode() != 0 {
				t.Errorf("%s does not pass:\n%s%s\n%s", table.name, checked.Output(), checked.Log(), s.writtenFile())
			}
		}
	})
}

func TestInitSaysWhichPayeeItCannotRead(t *testing.T) {
	t.Parallel()
	s, dsn := unconfigured(t)
	s.exec(`CREATE TABLE {name}.beneficiaries (id INT PRIMARY KEY, iban CHAR(34));
		ALTER TABLE {table} ADD b_id INT, ADD FOREIGN KEY (b_id) REFERENCES {name}.beneficiaries (id)`)
	said := s.command(0, "init", "--dsn", dsn, "--table", s.table, "--id-column", "id", "--trigger", "GO, AGAIN", "--trigger", "NOW").Output()
	wantWords(t, said, "beneficiaries: grant SELECT on that table")
	wantWords(t, s.writtenFile(), "trigger: [GO, AGAIN, NOW]")
}
