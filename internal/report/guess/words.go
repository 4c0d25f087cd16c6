package guess

import (
	"regexp"
	"slices"
	"strings"
)

// vocabulary is a set of lower-case words.
type vocabulary []string

func of(words string) vocabulary { return strings.Fields(words) }

// The words of column names, with the abbreviations of older schemas.
var (
	keyWords      = of("id no nr num number seq sn srl idx key uuid guid cd code 번호 코드 아이디")
	transferWords = of("transfer trans trf trsf trx txn tx transaction payment pay pmt payout remit remittance withdrawal order request req proc process job 이체 송금 처리")
	personWords   = of("user usr uid member mbr mem memb customer cust cst client owner 회원 사용자 고객")
	payerWords    = of("payer sender")
	fromWords     = of("from src source debit send withdraw 출금")
	payeeWords    = of("to payee receiver receive recv rcv rcvr recipient beneficiary bene dest dst destination target tgt credit deposit counterparty 입금 수취인")
	// clerkWords mark who or when a row was last handled, not whose it is or when it is due.
	clerkWords   = of("by created create creator crt cre updated update upd modified mod reg regist registered ins insert admin approver approved operator cancelled canceled deleted 등록 수정")
	accountWords = of("account acct acnt accnt acc wallet iban 계좌")
	statusWords  = of("status stat sts stts 상태")
	stateWords   = of("state st step stage phase")
	kindWords    = of("type tp typ flag flg val value current cur")
	dueWords     = of("due execute execution exec schedule scheduled sched sch schd reserve reserved reservation rsv rsrv rsvt resv rsvn planned plan run 예약 예정")
	timeWords    = of("at on for time tm date dt dtm dttm datetime ts timestamp ymd utc 일시 일자 시각")
	amountWords  = of("amount amt amnt sum total price fee won cents 금액")
	detailWords  = of("currency ccy curr crncy bank bnk bic swift routing sort branch memo reference ref purpose 은행 통화")
	labelWords   = of("name nm holder minor krw usd eur jpy")

	known = slices.Concat(keyWords, transferWords, personWords, payerWords, fromWords, payeeWords, clerkWords, accountWords,
		statusWords, stateWords, kindWords, dueWords, timeWords, amountWords, detailWords, labelWords)
)

// secretPattern is matched against a name's words, joined by spaces. The short ones must end a word, as in mpin or acctpw.
var secretPattern = regexp.MustCompile(`pass|pwd|pswd|secret|secur|token|tkn|card|crd|cred(ential|s)|cvv|cvc|otp|hash|salt|crypt|cipher|cert|signature|private|auth|session|cookie|jumin|비밀|비번|카드|주민` +
	`|(pin|pw|ssn|rrn)(s|no|num|number|cd|code)?\b|\b(pan|cc|enc|sig)\b|(api|access|enc) ?key`)

// wordPattern parts snake_case, camelCase and UPPER_CASE, and leaves out digits.
var wordPattern = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+|\p{Lo}+`)

// acronymEnd is the place before Number in IBANNumber.
var acronymEnd = regexp.MustCompile(`(\p{Lu})(\p{Lu}\p{Ll})`)

// name is the words of a name, in lower case.
type name []string

func plainWords(text string) name {
	words := wordPattern.FindAllString(acronymEnd.ReplaceAllString(text, "$1 $2"), -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

// nameOf also parts known words that were run together, as in USERID.
func nameOf(text string) (words name) {
	for _, word := range plainWords(text) {
		words = append(words, unglue(word)...)
	}
	return words
}

func unglue(word string) name {
	if slices.Contains(known, word) {
		return name{word}
	}
	for i := range word {
		if slices.Contains(known, word[:i]) && slices.Contains(known, word[i:]) {
			return name{word[:i], word[i:]}
		}
	}
	return name{word}
}

func (n name) has(lists ...vocabulary) bool {
	words := slices.Concat(lists...)
	return slices.ContainsFunc(n, func(word string) bool { return slices.Contains(words, word) })
}

func (n name) only(lists ...vocabulary) bool {
	words := slices.Concat(lists...)
	return !slices.ContainsFunc(n, func(word string) bool { return !slices.Contains(words, word) })
}

func secret(columnName string) bool {
	return secretPattern.MatchString(strings.Join(plainWords(columnName), " "))
}
