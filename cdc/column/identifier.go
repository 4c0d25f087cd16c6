package column

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/google/uuid"
)

// appendIdentifier appends MariaDB's UUID, INET4 or INET6. The binlog and a cast to BINARY both give the
// bytes in the order of the text, though a table keeps some UUIDs in another. The binlog drops trailing
// zero bytes.
func appendIdentifier(dst, src []byte, t dataType) []byte {
	var whole [16]byte
	copy(whole[:], src)
	switch {
	case t.kind == KindAddress && t.width == 4:
		return netip.AddrFrom4([4]byte(whole[:4])).AppendTo(dst)
	case t.kind == KindAddress:
		return netip.AddrFrom16(whole).AppendTo(dst)
	}
	for _, group := range [...][]byte{whole[:4], whole[4:6], whole[6:8], whole[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, whole[10:])
}

func uuidLiteral(text string) (string, error) {
	id, err := uuid.Parse(text)
	if err != nil || !strings.EqualFold(id.String(), text) {
		return "", errors.New("the value is not a UUID such as 123e4567-e89b-12d3-a456-426614174000")
	}
	// Such bytes are how MariaDB stores another UUID, whose row the constant would find.
	if version, variant := id[6], id[8]; version >= 0x80 && 0 < variant && variant <= 0x80 {
		return "", errors.New("the value is a UUID whose version and variant MariaDB does not take")
	}
	return "CAST(X'" + hex.EncodeToString(id[:]) + "' AS UUID)", nil
}

func (c *Column) addressLiteral(text string, size int) (string, error) {
	address, err := netip.ParseAddr(text)
	if err != nil || address.BitLen() != 8*size || address.Zone() != "" {
		return "", fmt.Errorf("the value is not an %s address", choose(size == 4, "IPv4", "IPv6"))
	}
	return "CAST(X'" + hex.EncodeToString(address.AsSlice()) + "' AS " + strings.ToUpper(c.Type) + ")", nil
}
