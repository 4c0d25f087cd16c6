package cdc

import (
	"errors"
	"io"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"

	"github.com/binlane/binlane/cdc/internal/wire"
)

// payloadReader inflates compressed transactions one event at a time, since a
// small payload can hold a very large transaction.
type payloadReader struct {
	zstd  *zstd.Decoder
	event wire.Body
}

func (p *payloadReader) each(body *wire.Body, apply func(*replication.EventHeader, *wire.Body) error) error {
	events, err := p.open(body)
	if err != nil {
		return err
	}
	var (
		head   [replication.EventHeaderSize]byte
		header replication.EventHeader
	)
	for {
		_, err := io.ReadFull(events, head[:])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || header.Decode(head[:]) != nil || header.EventType == replication.TRANSACTION_PAYLOAD_EVENT {
			return errDamaged
		}
		if err := p.event.Fill(events, int64(header.EventSize)-int64(len(head))); errors.Is(err, wire.ErrDisk) {
			return err
		} else if err != nil {
			return errDamaged
		}
		if err := apply(&header, &p.event); err != nil {
			return err
		}
	}
}

func (p *payloadReader) open(body *wire.Body) (io.Reader, error) {
	c := cursor{rest: body.Head}
	compression := uint64(replication.NONE)
	for field := c.packed(); field != replication.OTW_PAYLOAD_HEADER_END_MARK; field = c.packed() {
		value := cursor{rest: c.bytes(c.packed())}
		if field == replication.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD {
			compression = value.packed()
		}
	}
	if c.short || compression != replication.NONE && compression != replication.ZSTD {
		return nil, errDamaged
	}
	payload := body.From(len(body.Head) - len(c.rest))
	if compression == replication.NONE {
		return payload, nil
	}
	if p.zstd == nil {
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
		if err != nil {
			return nil, err
		}
		p.zstd = decoder
	}
	return p.zstd, p.zstd.Reset(payload)
}

func (p *payloadReader) close() {
	if p.zstd != nil {
		p.zstd.Close()
		p.zstd = nil
	}
	p.event.Close()
}
