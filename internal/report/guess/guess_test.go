package guess_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/report/guess"
)

// survey reads columns such as "id:bigint:primary", "no:varchar:unique" and "buyer:int:members". A bare name is a VARCHAR.
func survey(table, columns string) *dbserver.Survey {
	v := &dbserver.Survey{Table: table, Layout: &column.Layout{}}
	for i, written := range strings.Fields(columns) {
		parts := append(strings.Split(written, ":"), "", "")
		c := column.Column{Name: parts[0], Type: parts[1], Nullable: parts[2] == "nullable"}
		if c.Type == "" || c.Type == "varchar" {
			c = *text(c.Name, 20)
		}
		v.Layout.Columns = append(v.Layout.Columns, c)
		switch parts[2] {
		case "":
		case "primary":
			v.Layout.Key = []int{i}
			fallthrough
		case "unique", "nullable":
			v.Indexes = append(v.Indexes, dbserver.Index{Columns: []string{c.Name}, Unique: true})
		default:
			v.ForeignKeys = append(v.ForeignKeys, dbserver.ForeignKey{Columns: []string{c.Name}, ParentTable: parts[2]})
		}
	}
	return v
}

func text(name string, length int) *column.Column {
	return &column.Column{Name: name, Type: "varchar", Length: length, Bytes: 4 * length, Charset: "utf8mb4", Collation: "utf8mb4_general_ci"}
}

// show marks a guess that is sure with "!", and one that is unsure with "?". No guess is "-".
func show(guesses ...guess.Guess) string {
	marks := map[guess.Sureness]string{guess.Sure: "!", guess.Unsure: "?", guess.Unknown: "-", guess.Given: "="}
	shown := make([]string, len(guesses))
	for i, g := range guesses {
		shown[i] = strings.Join(g.Values(), "+") + marks[g.Sureness]
	}
	return strings.Join(shown, " ")
}

func TestColumns(t *testing.T) {
	// want is the id, the user, the status, the due time and the fields.
	for _, c := range []struct{ table, columns, want string }{
		{"transfers", "id:bigint:primary user_id:bigint status amount:decimal account_no memo execute_at:timestamp executed_at:timestamp created_at:timestamp",
			"id! user_id! status! execute_at [amount account_no memo]"},
		{"tb_transfer", "transfer_no:bigint:primary rcv_member_seq:int member_seq:int stat_cd trsf_amt:decimal bank_cd rsv_dtm:datetime reg_dtm:datetime reg_usr_id",
			"transfer_no! member_seq stat_cd rsv_dtm [rcv_member_seq trsf_amt bank_cd]"},
		{"TRF", "SEQ:int:primary USRID STATCD AMT:int ACCTNO DUEDT:date", "SEQ! USRID STATCD DUEDT [AMT ACCTNO]"},
		{"Payout", "payoutID:int:primary customerId:int payoutState amountCents:int IBANNumber scheduledFor:datetime updatedBy",
			"payoutID! customerId payoutState scheduledFor [amountCents IBANNumber]"},
		{"이체", "이체번호:int:primary 회원번호:int 상태 금액:int 계좌번호 비밀번호 예약일시:datetime", "이체번호! 회원번호 상태 예약일시 [금액 계좌번호]"},
		{"t", "id:int:primary to_user_id:int from_user_id:int sms_status transfer_status prev_status", "id! from_user_id transfer_status - [to_user_id]"},
		{"t", "id:int:primary member_id:int user_id:int state status", "id! user_id status - []"},
		{"t", "id:int:primary buyer:int:tb_members kyc_status", "id! buyer kyc_status? - []"},
		{"t", "id:int:primary to_account_id:int from_account_id:int step", "id! from_account_id? step - [to_account_id]"},
		{"rents", "code:int:nullable rent_no:varchar:unique slug:varchar:unique usr_id status", "rent_no usr_id status! - []"},
		{"t", "a:int member_id:int customer_id:int status_cd stat_no due_at:datetime run_at:datetime", "- - - - []"},
		{"t", "id:int:primary user_name user_type account_no status:datetime due_at:int run_id:int plan_days:int", "id! - - due_at [account_no]"},
	} {
		g := guess.ColumnsOf(survey(c.table, c.columns), guess.Choices{})
		if got := show(g.ID, g.User, g.Status, g.Due) + " [" + strings.Join(g.Fields.Names, " ") + "]"; got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.columns, got, c.want)
		}
	}
}

func TestWhatIsGivenIsKeptAndNotGuessedAgain(t *testing.T) {
	table := survey("t", "id:int:primary user_id:int member_no:int status amount:int card_token pin")
	g := guess.ColumnsOf(table, guess.Choices{Status: "USER_ID", Fields: []string{"CARD_TOKEN"}})
	if got := show(g.ID, g.User, g.Status); got != "id! member_no USER_ID=" {
		t.Errorf("got %s", got)
	}
	if !slices.Equal(g.Fields.Names, []string{"CARD_TOKEN"}) || !slices.Equal(g.Fields.Secret, []string{"pin"}) {
		t.Errorf("got %+v", g.Fields)
	}
}

func TestGuards(t *testing.T) {
	where := func(text string) source.Where {
		w, err := source.ParseWhere(text)
		if err != nil {
			t.Fatal(err)
		}
		return w
	}
	for _, c := range []struct {
		columns               string
		given                 guess.Choices
		version, where, plain string
	}{
		{columns: "amount:int approved_by:varchar"},
		{columns: "version:bigint", version: "version"},
		{columns: "lockVersion:int api_version:int", version: "lockVersion", plain: "api_version"},
		{columns: "transfer_version:int", version: "transfer_version"},
		{columns: "version:int lock_version:int", version: "-"},
		{columns: "tariff_version:int", version: "-"},
		{columns: "tariff_version:int", given: guess.Choices{Plain: []string{"tariff_version"}}, plain: "tariff_version"},
		{columns: "version:int rev:int", given: guess.Choices{Version: "rev"}, version: "-"},
		{columns: "version:int rev:int", given: guess.Choices{Version: "rev", Plain: []string{"VERSION"}}, version: "rev=", plain: "VERSION"},
		{columns: "deleted:bit", where: "deleted = 0"},
		{columns: "is_deleted:tinyint:nullable", where: "(is_deleted = 0 OR is_deleted IS NULL)"},
		{columns: "deleted_at:datetime:nullable", where: "deleted_at IS NULL"},
		{columns: "is_active:tinyint approved:tinyint", where: "is_active = 1 AND approved = 1"},
		{columns: "deleted_at:datetime", where: "-"},
		{columns: "deleted:bit", given: guess.Choices{Plain: []string{"deleted"}}, plain: "deleted"},
		{columns: "deleted:bit approved:bit", given: guess.Choices{Where: where("NOT deleted")}, where: "NOT deleted="},
		{columns: "deleted:bit approved:bit", given: guess.Choices{Where: where("approved")}, where: "-"},
	} {
		g := guess.ColumnsOf(survey("transfers", "id:int:primary user_id:int status "+c.columns), c.given)
		got := []string{show(g.Version), show(g.Where), strings.Join(g.Plain, " ")}
		if want := []string{c.version, c.where, c.plain}; !slices.Equal(got, want) {
			t.Errorf("%s, given %+v:\n got %q\nwant %q", c.columns, c.given, got, want)
		}
	}
}

func TestNoSecretIsAField(t *testing.T) {
	const (
		named = "account_password ACCT_PW acctpw accountPin bank_pin2 account_mpin pin_amount:int to_card_no cardNumber bank_token recipient_ssn " +
			"account_secret bank_api_key account_hash otp_amount:int payee_cvv account_security_code bank_auth_code enc_account_no 계좌비밀번호"
		unnamed = "account_xq bank_key account_detail:json bank_ref:blob amount_phrase"
	)
	fields := guess.ColumnsOf(survey("t", named+" "+unnamed+" shipping_fee:int credit_amount:int"), guess.Choices{}).Fields
	if !slices.Equal(fields.Names, []string{"shipping_fee", "credit_amount"}) {
		t.Errorf("the fields are %q", fields.Names)
	}
	if want := strings.Fields(strings.ReplaceAll(named, ":int", "")); !slices.Equal(fields.Secret, want) {
		t.Errorf("the secrets are\n%q, want\n%q", fields.Secret, want)
	}
}

func TestStatuses(t *testing.T) {
	enum := func(labels string) *column.Column {
		return &column.Column{Type: "enum", Labels: strings.Fields(labels)}
	}
	// want is the trigger, booked, claimed, succeeded and rejected.
	for _, c := range []struct {
		column     *column.Column
		seen, want string
	}{
		{enum("DELAY PREPARATION PROCESSING DONE FAILED"), "", "PREPARATION! DELAY PROCESSING DONE FAILED"},
		{enum("pending scheduled ready in_progress paid declined"), "", "ready scheduled in_progress paid declined"},
		{enum("READY QUEUED"), "", "READY? - - - -"},
		{enum("NEW PENDING DONE"), "", "- - - DONE -"},
		{enum("DRAFT READY RETRY RETRYING"), "", "READY+RETRY - - - -"},
		{enum("A B"), "", "- - - - -"},
		{text("s", 20), "Pending Success", "Pending? - - Success -"},
		{text("s", 20), "DELAY DONE", "PREPARATION? DELAY - DONE -"},
		{text("s", 20), "", "PREPARATION? - - - -"},
		{text("s", 20), "NEW PENDING", "- - - - -"},
		{text("s", 20), "S01 S02", "- - - - -"},
		{text("s", 20), "READY2 DONE1", "- - - - -"},
		{text("s", 2), "", "- - - - -"},
		{&column.Column{Type: "tinyint"}, "1 2", "- - - - -"},
	} {
		s := guess.StatusesOf(c.column, dbserver.Declaration{}, strings.Fields(c.seen), guess.Choices{})
		if got := show(s.Trigger, s.Booked, s.Claimed, s.Succeeded, s.Rejected); got != c.want {
			t.Errorf("%s%s: got %s, want %s", c.column.Labels, c.seen, got, c.want)
		}
	}
	s := guess.StatusesOf(enum("SCHEDULED DONE"), dbserver.Declaration{}, nil, guess.Choices{Trigger: "scheduled"})
	if got := show(s.Trigger, s.Booked); got != "scheduled= -" {
		t.Errorf("the trigger was guessed again: %s", got)
	}
}

func TestACodeIsTakenOnlyFromACommentThatReadsOneWay(t *testing.T) {
	const none = "- - - - -"
	number := &column.Column{Type: "tinyint"}
	for comment, want := range map[string]string{
		"0: draft, 1: ready, 2: processing, 3: paid, 4: failed": "1 - 2 3 4",
		"status(0=new;10=Ready to send;20=sending;-1=rejected)": "10 - 20 - -1",
		"status 0 scheduled 1 ready 2 done":                     "1 0 - 2 -",
		"1-ready (set by the approver) / 2-retry / 3-success":   "1+2 - - 3 -",
		"new=0 ready=1 paid=2":                                  "1 - - 2 -",
		"state: draft(0), queued(1), failed(9)":                 "1 - - - 9",
		"상태 0:예약 1:준비 2:처리중 3:완료 4:실패":                          "1 0 2 3 4",
		"0: pending, 1: processing, 2: success":                 "- - 1 2 -",
		"0: not ready, 1: ready for review":                     none,
		"1: ready, 1: paid":                                     none,
		"1: ready, 300: paid":                                   none,
		"new 0 ready 1 paid 2":                                  none,
		"new 0 ready 1 paid 2 see the wiki":                     none,
		"new=0 ready=1 paid=2 see the wiki":                     none,
		"new-0 ready-1 paid-2 see the wiki":                     none,
		"changed in 2019 ready rows are paid":                   none,
		"":                                                      none,
	} {
		s := guess.StatusesOf(number, dbserver.Declaration{Comment: comment, Default: "0"}, nil, guess.Choices{})
		if got := show(s.Trigger, s.Booked, s.Claimed, s.Succeeded, s.Rejected); got != want {
			t.Errorf("%s: got %s, want %s", comment, got, want)
		}
	}
	for want, d := range map[string]dbserver.Declaration{
		"R - P D F":        {Comment: "R=ready, P=processing, D=done, F=failed"},
		"S01 - - S09 -":    {Comment: "S01 ready / S09 done"},
		"- - - D -":        {Comment: "R=ready, D=done", Allowed: []string{"D", "X"}},
		"READY - - PAID -": {Allowed: []string{"NEW", "READY", "PAID"}, Default: "NEW"},
		"PENDING? - - - -": {Default: "PENDING"},
	} {
		s := guess.StatusesOf(text("s", 20), d, nil, guess.Choices{})
		if got := show(s.Trigger, s.Booked, s.Claimed, s.Succeeded, s.Rejected); got != want {
			t.Errorf("%+v: got %s, want %s", d, got, want)
		}
	}
}

func TestOnlyWhatIsNamedLikeAResultIsWritten(t *testing.T) {
	const (
		results = "updated_at:datetime paid_at:timestamp failed_dt:date finished_at:datetime psp_reference:varchar:nullable bank_txn_id:varchar:nullable fail_reason last_error"
		others  = " created_at:datetime updated_by bank_ref bank_code:varchar:nullable provider_id:int:nullable external_ref:varchar:nullable reference:varchar:nullable " +
			"error_count:int paid_amount:int completed:tinyint approved_at:datetime cancel_reason"
	)
	table := survey("t", "id:int:primary user_id:int status "+results+others)
	for i := range table.Layout.Columns {
		c := &table.Layout.Columns[i]
		c.Nullable = c.Nullable || strings.Contains(results+others, c.Name+":varchar:nullable")
	}
	var got []string
	for _, r := range guess.ColumnsOf(table, guess.Choices{}).Results {
		got = append(got, r.When+":"+r.Column)
	}
	const want = "always:updated_at succeeded:paid_at rejected:failed_dt succeeded:finished_at rejected:finished_at " +
		"succeeded:psp_reference succeeded:bank_txn_id rejected:fail_reason rejected:last_error"
	if strings.Join(got, " ") != want {
		t.Errorf("got %q", got)
	}
}
