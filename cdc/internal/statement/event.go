package statement

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

var errDamaged = errors.New("a query event is shorter than its own lengths say")

// Parse reads the body of a query event, without its header and checksum. loggedBy is the version of
// the server that wrote the file, in the form of [Server.Version]. It fails only if the event is damaged.
func Parse(body []byte, server *Server, loggedBy int) (Statement, error) {
	const schemaLengthAt, errorAt, variablesLengthAt, variablesAt = 8, 9, 11, 13
	if len(body) < variablesAt {
		return Statement{}, errDamaged
	}
	schemaAt := variablesAt + int(binary.LittleEndian.Uint16(body[variablesLengthAt:]))
	textAt := schemaAt + int(body[schemaLengthAt]) + 1
	if len(body) < textAt {
		return Statement{}, errDamaged
	}
	switch string(body[textAt:]) {
	case "BEGIN":
		return Statement{Kind: Begin}, nil
	case "COMMIT":
		return Statement{Kind: Commit}, nil
	}
	s := Statement{
		Failed:  binary.LittleEndian.Uint16(body[errorAt:]) != 0,
		text:    body[textAt:],
		schema:  body[schemaAt : textAt-1],
		session: session{server: server, version: loggedBy},
	}
	if !s.session.read(body[variablesAt:schemaAt]) {
		return Statement{}, errDamaged
	}
	if !s.session.undecided {
		s.classify()
	}
	return s, nil
}

// Schema returns the session's default schema, or "".
func (s *Statement) Schema() string { return string(s.schema) }

// Accessed returns the schemas that the server says the statement touched, through triggers, views
// and functions too. MariaDB never says, and MySQL does not for more than sixteen.
func (s *Statement) Accessed() (schemas []string, complete bool) {
	for name := range bytes.SplitSeq(s.session.accessed, []byte{0}) {
		if len(name) > 0 {
			schemas = append(schemas, string(name))
		}
	}
	return schemas, len(schemas) > 0
}

// session is what an event's status variables say of the session that ran it. A collation that they
// leave out is 0.
type session struct {
	server  *Server
	version int
	mode    sqlMode

	clientCollation, connectionCollation, serverCollation, utf8mb4Collation int

	// timestamps is what a TIMESTAMP column is if its definition does not say.
	timestamps Nullability
	accessed   []byte // names that each end in a zero
	// ifExists is MariaDB's sql_if_exists, which adds IF EXISTS to every ALTER and RENAME.
	ifExists bool
	// remapping is MariaDB's character_set_collations: pairs of a character set's own default collation and the session's.
	remapping []byte
	// undecided is true for the start and the rollback of MariaDB's two-phase ALTER.
	undecided bool
}

type sqlMode uint64

const (
	modeRealAsFloat        sqlMode = 1 << 0
	modeANSIQuotes         sqlMode = 1 << 2
	modeOracle             sqlMode = 1 << 9
	modeMSSQL              sqlMode = 1 << 10
	modeMaxDB              sqlMode = 1 << 12
	modeNoBackslashEscapes sqlMode = 1 << 20
	// These are POSTGRESQL to MAXDB, NO_TABLE_OPTIONS, and MYSQL323 to ANSI.
	modesWithoutOptions sqlMode = 0x1F<<8 | 1<<14 | 0x7<<16
)

// The codes of status variables.
const (
	codeFlags            = 0
	codeMode             = 1
	codeCharsets         = 4
	codeTimeZone         = 5
	codeCatalog          = 6
	codeInvoker          = 11
	codeAccessed         = 12
	codeTimestamps       = 16
	codeUTF8MB4Collation = 18
	codeAlterPhase       = 130
	codeRemapping        = 131
)

// The flags of codeAlterPhase.
const (
	alterStart    = 2
	alterCommit   = 4
	alterRollback = 8
)

// fixedSizes has the size of each status variable whose size never varies.
var fixedSizes = [256]int{
	codeFlags: 4, codeMode: 8, 3: 4, codeCharsets: 6, 7: 2, 8: 2, 9: 8, 10: 4, 13: 3,
	codeTimestamps: 1, 17: 8, codeUTF8MB4Collation: 2, 19: 1, 20: 1, 128: 3, 129: 8,
}

// read fails if a variable is cut short. Like a replica, it stops at a code that it does not know:
// servers write the newer ones last.
func (s *session) read(variables []byte) bool {
	for len(variables) > 0 {
		code, rest := variables[0], variables[1:]
		size := variableSize(code, rest)
		if size == 0 {
			break
		}
		if size > len(rest) {
			return false
		}
		s.set(code, rest[:size])
		variables = rest[size:]
	}
	return true
}

// variableSize returns the size of the value that rest starts with, or 0 for an unknown code.
func variableSize(code byte, rest []byte) int {
	at := func(i int) int {
		if i >= len(rest) {
			return 0
		}
		return int(rest[i])
	}
	switch code {
	case codeTimeZone, codeCatalog:
		return 1 + at(0)
	case codeInvoker:
		return 2 + at(0) + at(1+at(0))
	case codeAccessed:
		const mostNames = 16
		size := 1
		for names := at(0); 0 < names && names <= mostNames; size++ {
			if at(size) == 0 {
				names--
			}
		}
		return size
	case codeAlterPhase:
		if at(0)&(alterCommit|alterRollback) != 0 {
			return 9
		}
		return 1
	case codeRemapping:
		return 1 + 4*at(0)
	default:
		return fixedSizes[code]
	}
}

func (s *session) set(code byte, value []byte) {
	short := func(at int) int { return int(binary.LittleEndian.Uint16(value[at:])) }
	switch code {
	case codeFlags:
		const explicitTimestamps, ifExists, since = 1 << 24, 1 << 28, 101001
		flags := binary.LittleEndian.Uint32(value)
		s.ifExists = s.server.MariaDB && flags&ifExists != 0
		if s.server.MariaDB && s.version >= since {
			s.setTimestamps(flags&explicitTimestamps != 0)
		}
	case codeMode:
		s.mode = sqlMode(binary.LittleEndian.Uint64(value))
	case codeCharsets:
		s.clientCollation, s.connectionCollation, s.serverCollation = short(0), short(2), short(4)
	case codeAccessed:
		s.accessed = value[1:]
	case codeTimestamps:
		s.setTimestamps(value[0] != 0)
	case codeUTF8MB4Collation:
		s.utf8mb4Collation = short(0)
	case codeAlterPhase:
		s.undecided = value[0]&(alterStart|alterRollback) != 0
	case codeRemapping:
		s.remapping = value[1:]
	}
}

// usual returns the collation that a character set had in the session if a statement named none.
func (s *session) usual(charset string) Collation {
	c := s.server.defaults[charset]
	for pair := range slices.Chunk(s.remapping, 4) {
		if from := s.server.byID[int(binary.LittleEndian.Uint16(pair))]; from.Charset == c.Charset {
			return s.server.byID[int(binary.LittleEndian.Uint16(pair[2:]))]
		}
	}
	return c
}

func (s *session) setTimestamps(explicit bool) {
	s.timestamps = NotNull
	if explicit {
		s.timestamps = Null
	}
}
