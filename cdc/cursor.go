package cdc

// cursor reads an event's fields. Past the end it yields zeros and sets short,
// so that a parser checks once.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) bytes(count uint64) []byte {
	if count > uint64(len(c.rest)) {
		c.rest, c.short = nil, true
		return nil
	}
	taken := c.rest[:count]
	c.rest = c.rest[count:]
	return taken
}

// fixed reads a little-endian integer of the given width.
func (c *cursor) fixed(width uint64) uint64 {
	var value uint64
	for i, b := range c.bytes(width) {
		value |= uint64(b) << (8 * i)
	}
	return value
}

// packed reads MySQL's length-encoded integer.
func (c *cursor) packed() uint64 {
	switch first := c.fixed(1); first {
	case 0xfc:
		return c.fixed(2)
	case 0xfd:
		return c.fixed(3)
	case 0xfe:
		return c.fixed(8)
	default:
		return first
	}
}

// name reads a length byte, that many bytes, and a terminating zero.
func (c *cursor) name() []byte {
	name := c.bytes(c.fixed(1))
	c.bytes(1)
	return name
}

func (c *cursor) bitmap(bits uint64) []byte { return c.bytes((bits + 7) / 8) }
