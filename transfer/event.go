package transfer

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"github.com/binlane/binlane/cdc"
)

// appendOrigin appends what tells a transaction from every other. A GTID survives
// a failover, where file and offset do not. The stamp tells it from one
// that took its number after a reset.
func appendOrigin(dst []byte, tx *cdc.Transaction) []byte {
	if tx.GTID != "" {
		dst = append(append(dst, tx.GTID...), 0)
	} else {
		dst = append(append(dst, tx.Start.Server...), 0)
		dst = append(append(dst, tx.Start.File...), 0)
		dst = append(strconv.AppendInt(dst, tx.Start.FileCreated, 10), 0)
		dst = append(strconv.AppendUint(dst, tx.Start.Offset, 10), 0)
	}
	return append(strconv.AppendInt(dst, tx.Stamp.UnixMicro(), 10), 0)
}

// appendEventID appends the name of one row's move. The ledger stores these ids, so the way
// that they are made can never change. It writes into origin's spare capacity.
func appendEventID(dst, origin, transferID []byte) []byte {
	digest := sha256.Sum256(append(origin, transferID...))
	return hex.AppendEncode(dst, digest[:16])
}
