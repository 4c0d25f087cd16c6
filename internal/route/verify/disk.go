package verify

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/binlane/binlane/internal/platform/spool"
)

const (
	sortBytes = 16 << 20
	// A batch of a list makes one statement.
	listItems = 1000
	listBytes = 256 << 10
)

// origin is where something was learnt of a row.
type origin byte

const (
	fromSource origin = iota
	fromDirtySource
	fromCopy
	// suspected and underWay have no data.
	suspected
	underWay
	// recentState is one that the source had since the comparison began, with no data for no row. It is added after fromCopy.
	recentState
	origins
)

// sightings gathers what is learnt of any number of rows, in any order. It is safe for concurrent use.
type sightings struct {
	mu      sync.Mutex
	sorter  spool.Sorter
	scratch []byte
}

func newSightings() *sightings { return &sightings{sorter: spool.Sorter{Limit: sortBytes}} }

func (s *sightings) add(id []byte, from origin, data ...[]byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scratch = append(s.scratch[:0], byte(from))
	for _, part := range data {
		s.scratch = append(s.scratch, part...)
	}
	return s.sorter.Add(id, s.scratch)
}

func (s *sightings) close() { s.sorter.Reset() }

// sighted is the last that each origin said of one row.
type sighted struct {
	id   []byte
	seen [origins]bool
	data [origins][]byte
	// copyFollows means that the copy has any of the recent states.
	copyFollows bool
}

// each visits the rows in the order of their ids. A row is valid until the next.
func (s *sightings) each(visit func(*sighted) error) error {
	if err := s.sorter.Sort(); err != nil {
		return err
	}
	var row sighted
	for {
		id, value, err := s.sorter.Next()
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		if row.id != nil && (ended || !bytes.Equal(id, row.id)) {
			if err := visit(&row); err != nil {
				return err
			}
			clear(row.seen[:])
			row.data[fromCopy], row.copyFollows = row.data[fromCopy][:0], false
		}
		if ended {
			return nil
		}
		from, data := origin(value[0]), value[1:]
		row.id = append(row.id[:0], id...)
		row.seen[from], row.data[from] = true, append(row.data[from][:0], data...)
		row.copyFollows = row.copyFollows || from == recentState && bytes.Equal(data, row.data[fromCopy])
	}
}

// list is ids or records, in batches on disk. The zero list is empty.
type list struct {
	stored *spool.Spool[[]byte]
	last   [][]byte
	size   int
	count  int64
}

func (l *list) add(item []byte) (err error) {
	l.last, l.size, l.count = append(l.last, bytes.Clone(item)), l.size+len(item), l.count+1
	if len(l.last) < listItems && l.size < listBytes {
		return nil
	}
	if l.stored == nil {
		l.stored, err = spool.New[[]byte]()
		if err != nil {
			return err
		}
	}
	err = l.stored.Add(l.last)
	l.last, l.size = nil, 0
	return err
}

func (l *list) each(visit func([][]byte) error) error {
	if l.stored != nil {
		if err := l.stored.EachBatch(visit); err != nil {
			return err
		}
	}
	if len(l.last) == 0 {
		return nil
	}
	return visit(l.last)
}

// close may be called again.
func (l *list) close() {
	if l.stored != nil {
		l.stored.Close()
	}
	*l = list{}
}
