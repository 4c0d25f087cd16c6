package cdc_test

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// spied is a connection that shows what is sent on it.
type spied struct {
	net.Conn
	sent func([]byte)
}

func (s spied) Write(data []byte) (int, error) {
	s.sent(data)
	return s.Conn.Write(data)
}

// spy has sent called before each write of the reader's to the server.
func (f *fixture) spy(sent func([]byte)) {
	f.server.TLSConfig = "false"
	f.server.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return spied{conn, sent}, nil
	}
}

func TestATriggerMadeWhileTheOthersAreReadCounts(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("SET binlog_format = STATEMENT", "INSERT INTO other VALUES (1, 'a')")
	var listed atomic.Bool
	create := sync.OnceValue(func() error {
		_, err := f.session.ExecContext(t.Context(), `CREATE TRIGGER late AFTER INSERT ON other FOR EACH ROW INSERT INTO ours VALUES (NEW.id, 'b');
			INSERT INTO other VALUES (2, 'b'); SET binlog_format = ROW; INSERT INTO ours VALUES (3, 'c')`)
		return err
	})
	f.spy(func(data []byte) {
		if bytes.Contains(data, []byte("information_schema.TRIGGERS")) {
			listed.Store(true)
		} else if listed.Load() {
			_ = create() // checked below
		}
	})
	reader := cdc.Reader{Server: f.server, Commit: func(*cdc.Transaction) error { return context.Canceled }}
	r := follow(t, reader, f.start).wait()
	must(t, create())
	wantGap(t, r.err, cdc.CauseStatement)
}

func TestAFunctionOfTheDefaultSchemaCounts(t *testing.T) {
	begin := func(t *testing.T) (f *fixture, schema string) {
		f = newFixture(t, stacktest.MySQL(t))
		schema = stacktest.Schema(t, f.db)
		f.exec("SET binlog_format = STATEMENT; USE "+schema,
			"CREATE FUNCTION adds() RETURNS INT DETERMINISTIC BEGIN INSERT INTO "+f.ours.String()+" VALUES (1, 'a'); RETURN 1; END")
		return f, schema
	}
	t.Run("when the schema is gone", func(t *testing.T) {
		f, schema := begin(t)
		f.exec("INSERT INTO "+f.ours.Schema+".other VALUES (adds(), 'a')", "DROP SCHEMA "+schema)
		wantGap(t, f.read(f.start).err, cdc.CauseStatement)
	})
	t.Run("in a write to the system schema", func(t *testing.T) {
		f, schema := begin(t)
		f.exec("CREATE TABLE mysql."+schema+" (n INT)", "INSERT INTO mysql."+schema+" VALUES (adds())")
		defer f.exec("DROP TABLE mysql." + schema)
		wantGap(t, f.read(f.start).err, cdc.CauseStatement)
	})
}
