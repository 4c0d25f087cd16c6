package cdc_test

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/go-sql-driver/mysql"
)

// packet is a packet of the binlog stream: a status byte, then an event.
type packet []byte

func (p packet) kind() replication.EventType { return replication.EventType(p[1+4]) }

func (p packet) body() []byte {
	return p[1+replication.EventHeaderSize : len(p)-replication.BinlogChecksumLength]
}

// seal makes the checksum fit again.
func (p packet) seal() {
	end := len(p) - replication.BinlogChecksumLength
	binary.LittleEndian.PutUint32(p[end:], crc32.ChecksumIEEE(p[1:end]))
}

// proxy stands between a reader and its server.
type proxy struct {
	server      *mysql.Config // leads to the proxy
	connections atomic.Int32
	streams     atomic.Int32 // the connections that asked for the binlog
}

// startProxy lets edit change each packet of a stream, which are numbered from 0.
// If edit returns false, the connection is cut instead.
func startProxy(t *testing.T, server *mysql.Config, edit func(number int, p packet) bool) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &proxy{server: server.Clone()}
	p.server.Addr = listener.Addr().String()
	p.server.TLSConfig = "false"

	var running sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.connections.Add(1)
			upstream, err := net.Dial("tcp", server.Addr)
			if err != nil {
				t.Error(err)
				_ = client.Close()
				return
			}
			var streaming atomic.Bool
			running.Go(func() {
				forward(upstream, client, func(sequence byte, command packet) bool {
					streaming.Store(sequence == 0 && command[0] == protocol.COM_BINLOG_DUMP)
					if streaming.Load() {
						p.streams.Add(1)
					}
					return true
				})
			})
			number := -1
			running.Go(func() {
				forward(client, upstream, func(_ byte, event packet) bool {
					if !streaming.Load() {
						return true
					}
					number++
					return edit(number, event)
				})
			})
		}
	})
	return p
}

func forward(to, from net.Conn, pass func(sequence byte, p packet) bool) {
	defer to.Close()
	for {
		header := make([]byte, 4)
		if _, err := io.ReadFull(from, header); err != nil {
			return
		}
		payload := make(packet, binary.LittleEndian.Uint32(header)&0xffffff)
		if _, err := io.ReadFull(from, payload); err != nil || !pass(header[3], payload) {
			return
		}
		if _, err := to.Write(append(header, payload...)); err != nil {
			return
		}
	}
}
