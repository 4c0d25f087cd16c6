package column

// Kind is a family of column types whose values share a text form.
type Kind uint8

// The kinds of column.
const (
	KindUnknown   Kind = iota // a type that this package cannot read
	KindInteger               // TINYINT to BIGINT
	KindDecimal               // DECIMAL
	KindFloat                 // FLOAT and DOUBLE
	KindText                  // CHAR, VARCHAR and the TEXT types, and MariaDB's JSON
	KindEnum                  // ENUM
	KindSet                   // SET
	KindBinary                // BINARY, VARBINARY, the BLOB types, spatial types and VECTOR
	KindTimestamp             // TIMESTAMP
	KindDateTime              // DATETIME
	KindDate                  // DATE
	KindTime                  // TIME
	KindJSON                  // MySQL's JSON
	KindBit                   // BIT
	KindYear                  // YEAR
	KindUUID                  // MariaDB's UUID
	KindAddress               // MariaDB's INET4 and INET6
)

// Kind returns the family of the column's type.
func (c *Column) Kind() Kind { return dataTypes[c.Type].kind }

func (k Kind) hasCharset() bool { return k == KindText || k == KindEnum || k == KindSet }

func (k Kind) hasSign() bool { return k == KindInteger || k == KindDecimal || k == KindFloat }

// logType is a column type's number in the binlog.
type logType byte

const (
	logTiny              logType = 1
	logShort             logType = 2
	logLong              logType = 3
	logFloat             logType = 4
	logDouble            logType = 5
	logOldTimestamp      logType = 7
	logLongLong          logType = 8
	logInt24             logType = 9
	logDate              logType = 10
	logOldTime           logType = 11
	logOldDateTime       logType = 12
	logYear              logType = 13
	logVarchar           logType = 15
	logBit               logType = 16
	logTimestamp         logType = 17
	logDateTime          logType = 18
	logTime              logType = 19
	logCompressedBlob    logType = 140
	logCompressedVarchar logType = 141
	logVector            logType = 242
	logJSON              logType = 245
	logDecimal           logType = 246
	logEnum              logType = 247
	logSet               logType = 248
	logBlob              logType = 252
	logString            logType = 254
	logGeometry          logType = 255
)

// dataType is what follows from a column's DATA_TYPE alone.
type dataType struct {
	kind Kind
	log  logType
	// width is the size in bytes of a number or an identifier, or of the length before a long value.
	width int
}

var dataTypes = map[string]dataType{
	"tinyint":            {KindInteger, logTiny, 1},
	"smallint":           {KindInteger, logShort, 2},
	"mediumint":          {KindInteger, logInt24, 3},
	"int":                {KindInteger, logLong, 4},
	"bigint":             {KindInteger, logLongLong, 8},
	"decimal":            {KindDecimal, logDecimal, 0},
	"float":              {KindFloat, logFloat, 4},
	"double":             {KindFloat, logDouble, 8},
	"bit":                {KindBit, logBit, 0},
	"year":               {KindYear, logYear, 0},
	"char":               {KindText, logString, 0},
	"varchar":            {KindText, logVarchar, 0},
	"tinytext":           {KindText, logBlob, 1},
	"text":               {KindText, logBlob, 2},
	"mediumtext":         {KindText, logBlob, 3},
	"longtext":           {KindText, logBlob, 4},
	"enum":               {KindEnum, logEnum, 0},
	"set":                {KindSet, logSet, 0},
	"binary":             {KindBinary, logString, 0},
	"varbinary":          {KindBinary, logVarchar, 0},
	"tinyblob":           {KindBinary, logBlob, 1},
	"blob":               {KindBinary, logBlob, 2},
	"mediumblob":         {KindBinary, logBlob, 3},
	"longblob":           {KindBinary, logBlob, 4},
	"vector":             {KindBinary, logVector, 4},
	"geometry":           {KindBinary, logGeometry, 4},
	"point":              {KindBinary, logGeometry, 4},
	"linestring":         {KindBinary, logGeometry, 4},
	"polygon":            {KindBinary, logGeometry, 4},
	"multipoint":         {KindBinary, logGeometry, 4},
	"multilinestring":    {KindBinary, logGeometry, 4},
	"multipolygon":       {KindBinary, logGeometry, 4},
	"geomcollection":     {KindBinary, logGeometry, 4},
	"geometrycollection": {KindBinary, logGeometry, 4},
	"timestamp":          {KindTimestamp, logTimestamp, 0},
	"datetime":           {KindDateTime, logDateTime, 0},
	"date":               {KindDate, logDate, 0},
	"time":               {KindTime, logTime, 0},
	"json":               {KindJSON, logJSON, 4},
	"uuid":               {KindUUID, logString, 16},
	"inet4":              {KindAddress, logString, 4},
	"inet6":              {KindAddress, logString, 16},
}
