package source_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

func withUser(definition string) string {
	return strings.Replace(usualColumns, "user_id VARCHAR(20)", "user_id "+definition, 1)
}

func TestUsersShareAKeyExactlyWhenTheServerFindsThemEqual(t *testing.T) {
	t.Parallel()
	spellings := []string{
		"a", "A", "á", "a ", "A  ", "a\u00a0", "a\u00a0 ", "a\t", " a", " ", "ab", "a b", "ss", "ß", "SS ", "ä", "ae", "'",
		"a\u0301", "a \u200b", "a\u3000", "😀", "😁", "가", strings.Repeat("x", 254) + "1", strings.Repeat("X", 254) + "1", strings.Repeat("x", 254) + "2",
	}
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		collations := []string{"utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin", "latin1_german2_ci", "utf16_unicode_520_ci"}
		switch server.Version() {
		case stack.MariaDB, stack.MariaDB11:
			collations = append(collations, "utf8mb4_uca1400_ai_cs", "utf8mb4_unicode_nopad_ci")
		case "5.7":
		default:
			collations = append(collations, "utf8mb4_0900_ai_ci", "utf8mb4_0900_as_cs")
		}
		f := createOn(t, server, usualColumns)
		first := f.open()
		for _, unknown := range []string{"utf8mb4_none_ci", "none_general_ci"} {
			keys, err := first.FormerUserKeys(t.Context(), unknown, spellings)
			must(t, err)
			equal(t, "the keys under "+unknown, len(keys), 0)
		}
		for _, collation := range collations {
			f.exec("DELETE FROM transfers; ALTER TABLE transfers MODIFY user_id VARCHAR(255) COLLATE " + collation)
			var users []string
			for _, user := range spellings {
				if !strings.HasPrefix(collation, "latin1") || !strings.ContainsFunc(user, func(r rune) bool { return r > 0xff }) {
					f.exec(insertInto+"(?, ?, '', NULL)", len(users), user)
					users = append(users, user)
				}
			}
			found, keys, err := f.open().UserKeys(t.Context(), users)
			must(t, err)
			equal(t, "the collation", found, collation)
			former, err := first.FormerUserKeys(t.Context(), collation, users)
			must(t, err)
			equal(t, "the keys once the column has another", former, keys)
			var pairs []string
			for i := range keys {
				for j := range i {
					if keys[i] == keys[j] {
						pairs = append(pairs, fmt.Sprintf("%d=%d", i, j))
					}
				}
			}
			equal(t, "equal users under "+collation, strings.Join(pairs, ","), f.text(`SELECT GROUP_CONCAT(a.id, '=', b.id ORDER BY a.id, b.id)
				FROM transfers a JOIN transfers b WHERE a.id > b.id AND STRCMP(a.user_id, b.user_id) = 0`))
		}
	}, stack.MariaDB11)
}

func TestUsersWithOneSpellingCostNoQuery(t *testing.T) {
	t.Parallel()
	for definition, users := range map[string][3]string{
		"BIGINT UNSIGNED":                      {"7", "007", "8"},
		"BINARY(2)":                            {"0aff", "0AFF", "0afe"},
		"ENUM('kim','lee')":                    {"kim", "KIM", "lee"},
		"VARCHAR(20) COLLATE utf8mb4_0900_bin": {"kim", "kim", "kim "},
	} {
		table := create(t, withUser(definition)).open()
		must(t, table.Session().Close())
		equal(t, "the collation of "+definition, table.UserCollation(t.Context()), "")
		matches := table.UserMatcher(t.Context(), users[1])
		for user, want := range map[string]bool{users[0]: true, users[2]: false, "": false} {
			same, err := matches(user)
			must(t, err)
			equal(t, definition+" "+user, same, want)
		}
	}
}

func TestARespelledOrRetypedUserHasNotChanged(t *testing.T) {
	t.Parallel()
	f := create(t, usualColumns)
	f.exec(insertInto + "(1, 'KÍM', 'PREPARATION', NULL), (2, NULL, 'PREPARATION', NULL)")
	table := f.open()
	changed := func(id, user string) bool {
		locked := f.lock(table, dbserver.ForReading, id)
		defer locked.Release()
		changed, err := locked.ChangedUser(t.Context(), id, user)
		must(t, err)
		return changed
	}
	equal(t, "respelled, another and none", []bool{changed("1", "kim"), changed("1", "lee"), changed("2", "kim")}, []bool{false, true, true})
	f.exec("ALTER TABLE transfers MODIFY user_id VARBINARY(20)")
	equal(t, "retyped, another and none", []bool{changed("1", "KÍM"), changed("1", "6c6565"), changed("2", "kim")}, []bool{false, true, true})
}

func TestARelayLearnsOfANewCollationFromTheLog(t *testing.T) {
	t.Parallel()
	f := create(t, withUser("INT"))
	table := f.open()
	triggered := table.TriggerTest(t.Context())
	for _, collation := range []string{"utf8mb4_general_ci", "latin1_bin"} {
		f.exec("ALTER TABLE transfers MODIFY user_id VARCHAR(20) COLLATE " + collation)
		layout, err := column.Load(t.Context(), f.app, f.config.Schema, "transfers")
		must(t, err)
		_, err = triggered(&layout.Columns[2], []byte("PREPARATION"))
		must(t, err)
		equal(t, "the collation", table.UserCollation(t.Context()), collation)
	}
}

func TestTheSchedulerHoldsBackEverySpellingOfAUser(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, withUser("VARCHAR(20) COLLATE utf8mb4_general_ci"))
		// The users take turns over more than one batch. Kim's second row is locked, and Lee's second is refused.
		f.insertMany(303, "ELT(1 + n % 9, 'park', 'kim', 'lee', 'PARK', 'KIM', 'Lée', 'park ', 'kim ', 'lee ')", "'DELAY'", "'2020-01-01'")
		f.exec("CREATE TRIGGER guard BEFORE UPDATE ON transfers FOR EACH ROW IF OLD.id = 5 THEN SIGNAL SQLSTATE '45000'; END IF")
		f.begin("SELECT 1 FROM transfers WHERE id = 4 FOR UPDATE")
		table := f.open()
		stacktest.Eventually(t, "Park's rows to move", func() bool {
			_, _, err := f.tryMoveDue(table)
			must(t, err)
			return f.text("SELECT COUNT(*) FROM transfers WHERE status = 'DELAY' AND (user_id = 'park' OR id < 3)") == "0"
		})
		equal(t, "the others that moved", f.text("SELECT GROUP_CONCAT(id ORDER BY id) FROM transfers WHERE status <> 'DELAY' AND user_id <> 'park'"), "1,2")
	})
}
