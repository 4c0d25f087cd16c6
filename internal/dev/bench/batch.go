package bench

import (
	"fmt"
	"hash/crc32"
	"strconv"
)

// A batch is transfers with consecutive ids, whose users are drawn evenly from a
// pool. Two batches of one size have the same users in the same order.
type batch struct {
	first, count int
	pool         int
}

func (b batch) last() int { return b.first + b.count - 1 }

// nth returns the batch of the same size that lies n batches on.
func (b batch) nth(n int) batch { return batch{b.first + n*b.count, b.count, b.pool} }

// repeated returns the batch and those that follow it, count in all.
func (b batch) repeated(count int) []batch {
	all := make([]batch, count)
	for i := range all {
		all[i] = b.nth(i)
	}
	return all
}

func (b batch) ids() idRange { return idRange{b.first, b.last()} }

// part returns the ids of count transfers, or as many as there are, after the first skip.
func (b batch) part(skip, count int) idRange {
	return idRange{b.first + skip, min(b.first+skip+count-1, b.last())}
}

type idRange struct{ first, last int }

// user, amount and rowSQL must agree.
func (b batch) user(id int) int {
	return 1 + int(crc32.ChecksumIEEE([]byte(strconv.Itoa(id-b.first))))%b.pool
}

func amount(id int) string { return strconv.Itoa(1000+id%90*500) + ".00" }

// rowSQL gives the nine columns of the booked transfer whose id is in the column id.
// Its status is as long as the trigger status, so that MySQL can move it in place.
func (b batch) rowSQL() string {
	return fmt.Sprintf(`id, 1 + CRC32(id - %d) %% %d, 'RESERVATION', 1000 + id %% 90 * 500, 'KRW', LPAD(id %% 20, 3, '0'),
		CONCAT('3333', LPAD(id, 9, '0')), CONCAT('booked transfer ', id), '2037-01-01'`, b.first, b.pool)
}

// byUser maps each user to the ids of their transfers, in order.
func (b batch) byUser() map[string][]string {
	ids := map[string][]string{}
	for id := b.first; id <= b.last(); id++ {
		user := strconv.Itoa(b.user(id))
		ids[user] = append(ids[user], strconv.Itoa(id))
	}
	return ids
}

func (b batch) String() string {
	seen, users := make([]bool, b.pool+1), 0
	for id := b.first; id <= b.last(); id++ {
		if user := b.user(id); !seen[user] {
			seen[user] = true
			users++
		}
	}
	return fmt.Sprintf("%s transfers of %s users", grouped(b.count), grouped(users))
}
