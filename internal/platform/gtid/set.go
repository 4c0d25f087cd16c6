package gtid

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Set is a set of IDs. The zero Set is empty. A copy shares its members, so Clone one that is to grow.
type Set struct {
	ranges mysql.MysqlGTIDSet
	last   map[Origin]uint64
}

var errForm = errors.New("write it as the server prints it, such as 3e11fa47-71ca-11e1-9e33-c80aa9429562:1-57, or 0-1-57 for MariaDB")

// Parse reads a set as either server prints it. Empty text is the empty set.
func Parse(text string) (Set, error) {
	var s Set
	text = strings.TrimSpace(text)
	if text == "" {
		return s, nil
	}
	if strings.Contains(text, ":") {
		parsed, err := mysql.ParseMysqlGTIDSet(text)
		ranges, ok := parsed.(*mysql.MysqlGTIDSet)
		if err != nil || !ok || !valid(*ranges) {
			return s, errForm
		}
		return Set{ranges: *ranges}, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		id, err := mysql.ParseMariadbGTID(strings.TrimSpace(part))
		if err != nil || id.SequenceNumber == 0 {
			return Set{}, errForm
		}
		s.Add(ID{MariaDB: true, Origin: Origin{id.DomainID, id.ServerID}, Number: id.SequenceNumber})
	}
	return s, nil
}

// Decode reads the body of MySQL's event that opens a file with the set before it.
func Decode(body []byte) (Set, error) {
	ranges, err := mysql.DecodeMysqlGTIDSet(body)
	if err != nil || !valid(*ranges) {
		return Set{}, errors.New("the GTID set is damaged")
	}
	return Set{ranges: *ranges}, nil
}

// valid refuses the numbers that the library lets through and MySQL does not.
func valid(ranges mysql.MysqlGTIDSet) bool {
	for _, tags := range ranges {
		for _, intervals := range tags {
			if slices.ContainsFunc(intervals, func(i mysql.Interval) bool { return i.Start < 1 || i.Stop <= i.Start }) {
				return false
			}
		}
	}
	return true
}

// Empty reports whether the set has no member.
func (s Set) Empty() bool { return len(s.ranges) == 0 && len(s.last) == 0 }

// Clone returns a set that shares nothing with s.
func (s Set) Clone() (clone Set) {
	clone.AddAll(s)
	return clone
}

// Add makes id a member, unless it is the zero ID.
func (s *Set) Add(id ID) {
	switch known := s.ranges[id.Source][id.Tag]; {
	case id.Number == 0:
	case id.MariaDB:
		if s.last == nil {
			s.last = map[Origin]uint64{}
		}
		s.last[id.Origin] = max(s.last[id.Origin], id.Number)
	case id.Number >= math.MaxInt64:
	case len(known) > 0 && known[len(known)-1].Stop == int64(id.Number):
		known[len(known)-1].Stop++ // nearly every time, and the library would sort
	default:
		s.addRanges(id, mysql.IntervalSlice{{Start: int64(id.Number), Stop: int64(id.Number) + 1}})
	}
}

func (s *Set) addRanges(of ID, intervals mysql.IntervalSlice) {
	if s.ranges == nil {
		s.ranges = mysql.NewMysqlGTIDSet()
	}
	if s.ranges[of.Source] == nil {
		s.ranges[of.Source] = map[mysql.Tag]mysql.IntervalSlice{}
	}
	s.ranges[of.Source][of.Tag] = slices.Concat(s.ranges[of.Source][of.Tag], intervals).Normalize()
}

// AddAll makes other's members members of s.
func (s *Set) AddAll(other Set) {
	for source, tags := range other.ranges {
		for tag, intervals := range tags {
			s.addRanges(ID{Source: source, Tag: tag}, intervals)
		}
	}
	for origin, number := range other.last {
		s.Add(ID{MariaDB: true, Origin: origin, Number: number})
	}
}

// Has reports whether id is a member.
func (s Set) Has(id ID) bool {
	if id.MariaDB {
		return id.Number != 0 && id.Number <= s.last[id.Origin]
	}
	return slices.ContainsFunc(s.ranges[id.Source][id.Tag], func(i mysql.Interval) bool {
		return uint64(i.Start) <= id.Number && id.Number < uint64(i.Stop)
	})
}

// HasAll reports whether every member of other is a member of s.
func (s Set) HasAll(other Set) bool {
	for origin, number := range other.last {
		if s.last[origin] < number {
			return false
		}
	}
	return s.ranges.Contain(&other.ranges)
}

// Skips reports whether a MariaDB id leaves out numbers after the set's last in its domain.
func (s Set) Skips(id ID) bool {
	var last uint64
	for origin, number := range s.last {
		if origin.Domain == id.Origin.Domain {
			last = max(last, number)
		}
	}
	return id.MariaDB && id.Number > last && id.Number-last > 1
}

// Only returns the member of a MySQL set that has just one.
func (s Set) Only() (only ID, ok bool) {
	count := 0
	for source, tags := range s.ranges {
		for tag, intervals := range tags {
			for _, i := range intervals {
				only, count = ID{Source: source, Tag: tag, Number: uint64(i.Start)}, count+int(min(i.Stop-i.Start, 2))
			}
		}
	}
	return only, count == 1
}

// AcrossServers reads s as MariaDB prints a position, where a domain's last
// transaction also stands for the earlier ones of the other servers in known.
func (s Set) AcrossServers(known Set) Set {
	wide := s.Clone()
	for origin, number := range s.last {
		for other, last := range known.last {
			if other.Domain == origin.Domain {
				wide.Add(ID{MariaDB: true, Origin: other, Number: min(number, last)})
			}
		}
	}
	return wide
}

// String returns the set on one line, in a fixed order.
func (s Set) String() string {
	var parts []string
	if len(s.ranges) > 0 {
		parts = append(parts, s.ranges.String())
	}
	for _, origin := range slices.SortedFunc(maps.Keys(s.last), func(a, b Origin) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(s.last[a], s.last[b]), cmp.Compare(a.Server, b.Server))
	}) {
		parts = append(parts, ID{MariaDB: true, Origin: origin, Number: s.last[origin]}.String())
	}
	return strings.Join(parts, ",")
}
