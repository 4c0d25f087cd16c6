package main

import (
	"strings"
)

func (b tab) search(text string) {
	b.t.Helper()
	b.eval("document.querySelector('#search').select()")
	must(b.t, b.Type(text))
}

func (b tab) offersATransferAndAUserAlike(s *scene) {
	b.t.Helper()
	s.exec("INSERT INTO {table} (id, user_id, status) VALUES ('7', 'stranger', 'CANCELLED'), ('8', '7', 'REFUNDED')")
	b.search("7")
	b.await("Which do you mean?", "Transfer 7", "User 7")
	shown := b.eval("document.body.innerText")
	for _, detail := range []string{account, "stranger", "CANCELLED", "REFUNDED"} {
		if strings.Contains(shown, detail) {
			b.t.Errorf("%s is shown before the choice:\n%s", detail, shown)
		}
	}
	b.eval(`document.querySelector('#found a[href="?user=7"]').click()`)
	b.await("User 7 has 1 transfer that binlane has not sent", "REFUNDED")
	if b.eval("document.querySelectorAll('#found .good').length") != "0" {
		b.t.Error("a user with an unsent transfer is shown in green")
	}
	if b.eval("document.querySelector('#verdict').innerText.trim().includes('\\n')") != "false" {
		b.t.Error("the pipeline's headline takes more than a sentence above a customer's answer")
	}
	b.search("8")
	b.await("Transfer 8 was not sent by binlane", account)
}
