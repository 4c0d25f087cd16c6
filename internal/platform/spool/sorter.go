package spool

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

const (
	// entryBytes is what an entry costs in memory beside its key and value.
	entryBytes = 24
	// headerBytes holds the lengths of a key and a value in the file.
	headerBytes = 8
	writeBuffer = 64 << 10
	// keptBytes is the most room that Reset keeps for the next use.
	keptBytes = 64 << 10
)

// Sorter orders values by their keys. Those with equal keys keep their order. What outgrows
// memory is written to a file in sorted runs, and those are merged as they are read.
//
// Call Add for each value, then Sort, then Next until it returns io.EOF, and Reset in any case.
type Sorter struct {
	// Limit is about the bytes that it holds in memory.
	Limit int

	data    []byte
	entries []entry
	next    int // in entries

	file  *os.File
	runs  runs
	value []byte
	// taken is set while the first of runs has the key that Next returned last.
	taken bool
}

// entry places a key, and the value after it, in data.
type entry struct {
	prefix             uint64 // of the key, which settles most comparisons
	start, middle, end uint32
}

// Add copies a key and its value.
func (s *Sorter) Add(key, value []byte) error {
	if len(s.entries) > 0 && s.Held()+len(key)+len(value)+entryBytes > s.Limit {
		if err := s.spill(); err != nil {
			return err
		}
	}
	start := len(s.data)
	if start+len(key)+len(value) > max(cap(s.data), keptBytes) {
		s.data = slices.Grow(s.data, max(s.Limit-start, 0)) // in one step, which leaves no garbage
	}
	s.data = append(append(s.data, key...), value...)
	var prefix [8]byte
	copy(prefix[:], key)
	s.entries = append(s.entries, entry{binary.BigEndian.Uint64(prefix[:]), uint32(start), uint32(start + len(key)), uint32(len(s.data))})
	return nil
}

// Held returns the bytes of the values that are in memory, with their keys.
func (s *Sorter) Held() int { return len(s.data) + entryBytes*len(s.entries) }

func (s *Sorter) sortEntries() {
	slices.SortFunc(s.entries, func(a, b entry) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return cmp.Or(bytes.Compare(s.data[a.start:a.middle], s.data[b.start:b.middle]), cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
	})
}

// spill makes a run of what is in memory.
func (s *Sorter) spill() (err error) {
	var start int64
	if s.file == nil {
		s.file, err = File()
	} else {
		start = s.runs[len(s.runs)-1].end
	}
	if err != nil {
		return err
	}
	s.sortEntries()
	out := bufio.NewWriterSize(s.file, writeBuffer) // which keeps an error for Flush
	var header [headerBytes]byte
	for _, e := range s.entries {
		binary.BigEndian.PutUint32(header[:], e.middle-e.start)
		binary.BigEndian.PutUint32(header[4:], e.end-e.middle)
		_, _ = out.Write(header[:])
		_, _ = out.Write(s.data[e.start:e.end])
	}
	s.runs = append(s.runs, &run{start: start, end: start + int64(len(s.data)+headerBytes*len(s.entries))})
	s.data, s.entries = s.data[:0], s.entries[:0]
	if err := out.Flush(); err != nil {
		return unwritable(err)
	}
	return nil
}

// Sort ends the adding.
func (s *Sorter) Sort() error {
	if s.file == nil {
		s.sortEntries()
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.data, s.entries = nil, nil
	for _, r := range s.runs {
		r.in = bufio.NewReaderSize(io.NewSectionReader(s.file, r.start, r.end-r.start), min(s.Limit/len(s.runs), writeBuffer))
		if err := r.readKey(); err != nil {
			return unreadable(err)
		}
	}
	heap.Init(&s.runs)
	return nil
}

// Next returns the next key and value, which are valid until the next call. After the last, it returns io.EOF.
func (s *Sorter) Next() (key, value []byte, err error) {
	if s.file != nil {
		return s.merge()
	}
	if s.next == len(s.entries) {
		return nil, nil, io.EOF
	}
	e := s.entries[s.next]
	s.next++
	return s.data[e.start:e.middle], s.data[e.middle:e.end], nil
}

func (s *Sorter) merge() (key, value []byte, err error) {
	if s.taken {
		s.taken = false
		switch err := s.runs[0].readKey(); {
		case errors.Is(err, io.EOF):
			heap.Pop(&s.runs)
		case err != nil:
			return nil, nil, unreadable(err)
		default:
			heap.Fix(&s.runs, 0)
		}
	}
	if len(s.runs) == 0 {
		return nil, nil, io.EOF
	}
	first := s.runs[0]
	s.value, err = first.read(s.value, first.valueBytes)
	if err != nil {
		return nil, nil, unreadable(err)
	}
	s.taken = true
	return first.key, s.value, nil
}

// unreadable does not wrap err, so that a file which ends early is not taken for the last value.
func unwritable(err error) error {
	return fmt.Errorf("cannot write a temporary file: set TMPDIR to a folder with more room (%w)", err)
}

func unreadable(err error) error {
	return errors.New("cannot read a temporary file back: " + err.Error())
}

// Reset frees the file, and leaves the sorter empty.
func (s *Sorter) Reset() {
	if s.file != nil {
		_ = s.file.Close()
	}
	if cap(s.data)+entryBytes*cap(s.entries) > keptBytes {
		s.data, s.entries = nil, nil
	}
	*s = Sorter{Limit: s.Limit, data: s.data[:0], entries: s.entries[:0]}
}

// run is a sorted stretch of the file. It holds only its next key, since values may be large.
type run struct {
	start, end int64
	in         *bufio.Reader
	key        []byte
	valueBytes uint32
}

// readKey returns io.EOF at the run's end.
func (r *run) readKey() (err error) {
	r.key, err = r.read(r.key, headerBytes)
	if err != nil {
		return err
	}
	r.valueBytes = binary.BigEndian.Uint32(r.key[4:])
	r.key, err = r.read(r.key, binary.BigEndian.Uint32(r.key))
	return err
}

func (r *run) read(buffer []byte, size uint32) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], int(size))[:size]
	_, err := io.ReadFull(r.in, buffer)
	return buffer, err
}

// runs is a heap by each one's next key.
type runs []*run

func (h runs) Len() int      { return len(h) }
func (h runs) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runs) Push(r any)   { *h = append(*h, r.(*run)) }

func (h runs) Less(i, j int) bool {
	return cmp.Or(bytes.Compare(h[i].key, h[j].key), cmp.Compare(h[i].start, h[j].start)) < 0
}

func (h *runs) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
