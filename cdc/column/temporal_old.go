package column

// successor returns the type that replaced an old temporal one, and any other type as it is.
func (t logType) successor() logType {
	switch t {
	case logOldTimestamp:
		return logTimestamp
	case logOldDateTime:
		return logDateTime
	case logOldTime:
		return logTime
	default:
		return t
	}
}

func (s *storage) isOld() bool { return s.log.successor() != s.log }

// oldSizes gives the size of each old temporal type by its scale. Only MariaDB gave them fractions.
var oldSizes = map[logType][maxScale + 1]int{
	logOldTimestamp: {4, 5, 5, 6, 6, 7, 7},
	logOldDateTime:  {8, 6, 6, 7, 7, 7, 8},
	logOldTime:      {3, 4, 4, 5, 5, 5, 6},
}

// assumeScale completes an old temporal type of MariaDB, whose table map leaves the scale out.
func (s *storage) assumeScale(scale int) {
	if s.isOld() && 0 <= scale && scale <= maxScale {
		s.scale, s.size = scale, oldSizes[s.log][scale]
	}
}

// appendOldTemporal appends a value of a table from before MySQL 5.6.4 or MariaDB 10.1, or of one made
// with mysql56_temporal_format=OFF.
func appendOldTemporal(dst, src []byte, stored logType, scale int) ([]byte, error) {
	var m moment
	switch {
	case stored == logOldTimestamp && scale == 0:
		return appendTimestamp(dst, uint32(littleEndian(src)), 0, 0)
	case stored == logOldTimestamp:
		return appendTimestamp(dst, uint32(bigEndian(src[:4])), bigEndian(src[4:])*powersOfTen[maxScale-scale], scale)
	case stored == logOldDateTime && scale == 0:
		n := littleEndian(src) // YYYYMMDDhhmmss
		m = moment{year: n / 1e10, month: n / 1e8 % 100, day: n / 1e6 % 100, hour: n / 1e4 % 100, minute: n / 100 % 100, second: n % 100}
	case stored == logOldDateTime:
		m = fromTicks(bigEndian(src), scale)
		days := m.hour / 24 // in a calendar of 13 months with 32 days each
		m.year, m.month, m.day, m.hour = days/32/13, days/32%13, days%32, m.hour%24
	case scale == 0:
		n := signed(src) // hhmmss
		digits := uint64(max(n, -n))
		m = moment{negative: n < 0, hour: digits / 1e4, minute: digits / 100 % 100, second: digits % 100}
	default:
		n := int64(bigEndian(src) - (maxHours+1)*3600*powersOfTen[scale])
		m = fromTicks(uint64(max(n, -n)), scale)
		m.negative = n < 0
	}
	if stored == logOldTime {
		return m.appendTime(dst, scale)
	}
	return m.appendDateTime(dst, ' ', scale)
}

// fromTicks reads a duration that is counted in the column's last fractional digit.
func fromTicks(ticks uint64, scale int) moment {
	seconds, fraction := ticks/powersOfTen[scale], ticks%powersOfTen[scale]
	return moment{hour: seconds / 3600, minute: seconds / 60 % 60, second: seconds % 60, micro: fraction * powersOfTen[maxScale-scale]}
}
