package executor

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"
)

// preparing bounds a wait for a file or a token. A request that left with little time would end in doubt.
func preparing(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Until(deadline)/4)
}

// A rotation is the service as the configuration's files have last described it.
type rotation struct {
	mu      sync.Mutex
	texts   map[string]string
	service *service
	closed  bool
}

// current returns the service as its files describe it now. It fails while one cannot be used:
// the former secret may have been revoked, and a refusal that no rule knows would be in doubt.
func (e *Executor) current(ctx context.Context) (*service, error) {
	if len(e.config.Files) == 0 {
		return e.service, nil
	}
	ctx, cancel := preparing(ctx)
	defer cancel()
	texts := map[string]string{}
	for path := range e.config.Files {
		text, err := e.files.Read(ctx, path)
		if err != nil {
			return nil, err
		}
		texts[path] = text
	}

	r := &e.rotation
	r.mu.Lock()
	defer r.mu.Unlock()
	if maps.Equal(texts, r.texts) {
		return r.service, nil
	}
	next, err := e.rebuild(texts)
	if err != nil {
		return nil, fmt.Errorf("a file has changed, and cannot be used: %w", err)
	}
	next.inherit(r.service)
	r.service.close()
	r.service, r.texts = next, texts
	if r.closed {
		next.close()
	}
	return next, nil
}

func (e *Executor) rebuild(texts map[string]string) (*service, error) {
	config, err := e.config.Reread(texts)
	if err != nil {
		return nil, err
	}
	config.Fields, config.Keep, config.Connections = e.config.Fields, e.config.Keep, e.config.Connections
	config.Files = texts
	return newService(config)
}

// Close closes the idle connections. Calls in flight go on, and close theirs when they end.
func (e *Executor) Close() {
	r := &e.rotation
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.service.close()
}
