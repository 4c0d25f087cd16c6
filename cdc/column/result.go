package column

// Result reads a column's values in a query's many rows. It looks up once what [Column.AppendQueryJSON] does for each.
type Result struct {
	// Select is like [Column.Select], but costs the server less, since it holds only while the table has the column's definition.
	Select string
	// Tag is what must be put before each value of Select that is not NULL, to make it one of [Column.Select].
	Tag string

	column   *Column
	dataType dataType
	style    jsonStyle
	// plain means that the column is readable, and that a value's JSON says all unless its text is not valid.
	plain bool
	// charset is nil unless Tag names one that is known.
	charset charset
}

// Result must not outlive a change to the column.
func (c *Column) Result() Result {
	r := Result{Select: c.Select(), column: c, dataType: dataTypes[c.Type], style: c.jsonStyle()}
	r.plain = c.Check() == nil && r.dataType.kind != KindJSON
	// Only a long value can be past max_allowed_packet.
	if r.plain && r.dataType.kind.hasCharset() && r.dataType.log != logBlob {
		r.Select, r.Tag = asBytes(QuoteName(c.Name)), c.Charset+":"
		r.charset = charsets[c.Charset]
	}
	return r
}

// AppendExactJSON is [Column.AppendExactQueryJSON].
func (r *Result) AppendExactJSON(dst, raw, types []byte) ([]byte, *Exact, error) {
	if r.plain && raw != nil {
		if out, err := r.appendPlain(dst, raw); err == nil {
			return out, nil, nil
		}
	}
	return r.column.AppendExactQueryJSON(dst, raw, types)
}

func (r *Result) appendPlain(dst, raw []byte) ([]byte, error) {
	if r.charset == nil || len(raw) < len(r.Tag) {
		return r.column.appendStyled(dst, raw, r.dataType, r.style)
	}
	opened := r.style.quote(dst)
	out, err := appendDecoded(opened, raw[len(r.Tag):], r.charset, r.dataType.log == logString)
	if err != nil {
		return dst, err
	}
	return r.style.close(out, len(opened)), nil
}
