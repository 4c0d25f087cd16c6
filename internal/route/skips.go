package route

import "sync"

// skips are the refused messages that an operator gave up. Each is known only by its row, which may have
// more of them. So a skip is used once in a runner, and is stored no longer than its message may come again.
type skips struct {
	mu  sync.Mutex
	all []skip
}

type skip struct {
	row string
	// number and logged are those of the message that it was used on. number is 0 until then.
	number uint64
	logged bool
}

// grant replaces them all.
func (s *skips) grant(rows []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = nil
	for _, row := range rows {
		s.all = append(s.all, skip{row: row})
	}
}

// use reports whether there was one left for the message.
func (s *skips) use(m *Message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, one := range s.all {
		if one.row == m.Row && one.number == 0 {
			s.all[i] = skip{m.Row, m.number, m.logged}
			return true
		}
	}
	return false
}

// ahead returns the rows of those that a runner needs which starts from some progress.
func (s *skips) ahead(from *progress) (rows []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, one := range s.all {
		if one.number == 0 || !from.passes(one.number, one.logged) {
			rows = append(rows, one.row)
		}
	}
	return rows
}
