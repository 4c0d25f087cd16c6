package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// redisCalls is two, so that one call is written while the server works on the other.
const redisCalls, redisRecords = 2, 1000

// silenceRedis keeps the library from writing its own lines to standard error.
var silenceRedis = sync.OnceFunc(logging.Disable)

// Redis describes a stream that takes each record as an entry, or else a channel.
type Redis struct {
	Endpoint
	// One of Stream and Channel is "".
	Stream, Channel string
}

func (s *Redis) identify() identities {
	return s.identities(func(u *url.URL) []string {
		database := strings.TrimLeft(strings.Trim(u.Path, "/"), "0")
		if s.Channel != "" {
			database = "" // all share the channels
		}
		return []string{"redis", database, s.Stream, s.Channel}
	})
}

func (s *Redis) client() (*redis.Client, error) {
	silenceRedis()
	options, err := redis.ParseURL(s.URL.String())
	if err != nil {
		return nil, errors.New("redis.url is not valid")
	}
	options.TLSConfig = cmp.Or(s.TLS, options.TLSConfig)
	// Trying again is for the runner, and the call's deadline is the only one.
	options.MaxRetries, options.DialerRetries = -1, 1
	options.ContextTimeoutEnabled, options.DialTimeout, options.ReadTimeout = true, s.Timeout, s.Timeout
	options.Protocol, options.DisableIdentity = 2, true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return redis.NewClient(options), nil
}

// connect returns a client whose transactions the server takes. One that refuses MULTI would run the commands all the same, at each try.
// It writes nothing: the server checks a command when it is queued, and would run it only at EXEC.
func (w *redisWriter) connect(ctx context.Context) (*redis.Client, error) {
	client, err := w.client()
	if err != nil {
		return nil, err
	}
	defer closeAtEnd(ctx, client)()
	conn := client.Conn()
	for _, command := range [][]any{{"multi"}, w.command(ctx, &record{}).Args(), {"discard"}, {"multi"}, {"exec"}} {
		if err := conn.Do(ctx, command...).Err(); err != nil {
			_ = client.Close()
			return nil, w.failure(ctx, err)
		}
	}
	_ = conn.Close() // which only gives it back to the client
	return client, nil
}

// closeAtEnd is needed since the library heeds a deadline, but not the cancellation that ends a runner.
func closeAtEnd(ctx context.Context, client *redis.Client) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = client.Close() })
}

// redisWriter makes each call a transaction, in which the server treats all the commands alike.
type redisWriter struct {
	*Redis
	receiver
	// idle has only clients that have never failed, since an error may leave a connection inside a transaction.
	idle chan *redis.Client
}

func (s *Redis) open(t *Target) (destination, error) {
	return &redisWriter{Redis: s, receiver: t.receiver(s.identify()), idle: make(chan *redis.Client, redisCalls)}, nil
}

func (w *redisWriter) manner() manner {
	return manner{calls: redisCalls, records: redisRecords, byKey: true, atomic: true}
}

func (w *redisWriter) close() {
	for len(w.idle) > 0 {
		_ = (<-w.idle).Close()
	}
}

func (w *redisWriter) take(ctx context.Context) (*redis.Client, error) {
	select {
	case client := <-w.idle:
		return client, nil
	default:
		return w.connect(ctx)
	}
}

func (w *redisWriter) deliver(ctx context.Context, records []*record) {
	ctx, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	client, err := w.take(ctx)
	if err != nil {
		conclude(records, err)
		return
	}
	defer closeAtEnd(ctx, client)()
	commands := make([]redis.Cmder, len(records))
	for i, r := range records {
		commands[i] = w.command(ctx, r)
	}
	transaction := client.TxPipeline()
	_ = transaction.BatchProcess(ctx, commands...) // it only queues them
	if _, err := transaction.Exec(ctx); err != nil {
		_ = client.Close()
		// The first command knows why a transaction was given up.
		conclude(records, w.failure(ctx, cmp.Or(commands[0].Err(), err)))
		return
	}
	w.idle <- client
	for i, r := range records {
		r.err = nil
		if subscribers, published := commands[i].(*redis.IntCmd); published && subscribers.Val() == 0 {
			r.err = fmt.Errorf("no subscriber listens to Redis's channel %q: start one, or use a stream, which needs none", w.Channel)
		}
	}
}

func (w *redisWriter) command(ctx context.Context, r *record) redis.Cmder {
	if w.Channel != "" {
		return redis.NewIntCmd(ctx, "publish", &w.Channel, r.value)
	}
	args := append(make([]any, 0, 9+2*len(r.headers)), "xadd", &w.Stream, "*", "id", w.messageID(r), "key", r.key, "value", r.value)
	for i := range r.headers {
		if h := &r.headers[i]; h.Key != "id" {
			args = append(args, &h.Key, h.Value)
		}
	}
	return redis.NewStringCmd(ctx, args...)
}

// failure gives only the code of the server's error, whose text may quote a command.
func (s *Redis) failure(ctx context.Context, err error) error {
	said, ok := errors.AsType[redis.Error](err)
	if !ok {
		return s.explain(ctx, err, "Redis", "redis")
	}
	code, _, _ := strings.Cut(strings.TrimPrefix(said.Error(), "EXECABORT Transaction discarded because of: "), " ")
	fix, known := redisFixes[code]
	if !known {
		fix = "look at its log, and see that redis.url has the right user, password and database, and that it is Redis 5 or later"
	}
	return fmt.Errorf("Redis at %s answers %.20s: %s", s.Address(), code, fix)
}

var redisFixes = map[string]string{
	"NOAUTH":     "put its password in redis.url, as in redis://:PASSWORD@HOST",
	"WRONGPASS":  "correct the user and the password in redis.url",
	"NOPERM":     "let the user run SELECT, MULTI, EXEC and DISCARD, and XADD on the stream or PUBLISH on the channel",
	"WRONGTYPE":  "the key of redis.stream holds something else; delete it, or name another",
	"OOM":        "it is out of memory; trim the stream, or raise maxmemory",
	"READONLY":   "it is a replica; wait for the failover to end, or point redis.url at the primary",
	"MOVED":      "another node of the cluster has the stream; point redis.url at that one",
	"LOADING":    "it is starting; wait for that",
	"MISCONF":    "it cannot write to its disk; look at its log",
	"NOREPLICAS": "too few of its replicas are up; start them",
}

// Test reports why records would not be taken, so far as the server says without being given one.
// Otherwise it may have advice, if the account can ask what that needs.
func (s *Redis) Test(ctx context.Context) (found, fix string, err error) {
	client, err := (&redisWriter{Redis: s}).connect(ctx)
	if err != nil {
		return "", "", err
	}
	defer client.Close()
	if s.Channel != "" {
		named, patterns := client.PubSubNumSub(ctx, s.Channel), client.PubSubNumPat(ctx)
		if named.Err() == nil && named.Val()[s.Channel]+patterns.Val() == 0 {
			return "no subscriber listens to the channel, so records will wait", "start one, or use a stream", nil
		}
		return "", "", nil
	}
	if kind := client.Type(ctx, s.Stream).Val(); kind != "" && kind != "none" && kind != "stream" {
		return "", "", fmt.Errorf("%q is a %s: %s", s.Stream, kind, redisFixes["WRONGTYPE"])
	}
	if strings.Contains(client.Info(ctx, "persistence").Val(), "aof_enabled:0") {
		return "Redis keeps no log of its writes, so a crash there loses entries that were delivered", "set appendonly yes and appendfsync always", nil
	}
	return "", "", nil
}
