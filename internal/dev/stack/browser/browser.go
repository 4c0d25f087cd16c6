// Package browser drives a headless Chromium with chromedp, for tests.
//
// Invariants:
//
//   - The browser opens no port, and resolves no host but 127.0.0.1.
//   - It dies with the caller, since it ends when its pipe closes.
package browser

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/binlane/binlane/internal/dev/stack"
)

// patience bounds one call, on a busy machine.
const patience = 2 * time.Minute

// Browser has one tab. It is for one goroutine.
type Browser struct {
	tab context.Context
	// Close ends the browser.
	Close func()

	mu       sync.Mutex
	activity Activity
}

// Activity is what the tab has done besides showing the page.
type Activity struct {
	// Complaints are the exceptions, and all that was written to the console.
	Complaints []string
	// Requests are the URLs that the tab has asked for.
	Requests []string
}

// Start keeps the browser's settings and caches in folder, and out of the user's.
func Start(ctx context.Context, folder string) (*Browser, error) {
	path, err := stack.Chromium(ctx)
	if err != nil {
		return nil, err
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path),
		chromedp.StartTimeout(patience),
		chromedp.Env("XDG_CONFIG_HOME="+folder, "XDG_CACHE_HOME="+folder),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	b := &Browser{}
	b.tab, b.Close = chromedp.NewContext(ctx, chromedp.WithAllocatorOptions(options...), chromedp.WithListener(b.note))
	if err := chromedp.Do(b.tab); err != nil {
		b.Close()
		return nil, fmt.Errorf("start %s: %w", path, err)
	}
	return b, nil
}

func run[T any](b *Browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Navigate returns once the page has loaded.
func (b *Browser) Navigate(url string) error {
	_, err := run(b, chromedp.Navigate(url))
	return err
}

// Resize sets the window's size in pixels.
func (b *Browser) Resize(width, height int64) error {
	_, err := run(b, chromedp.EmulateViewport(width, height))
	return err
}

// Type enters text where the focus is, and presses Enter.
func (b *Browser) Type(text string) error {
	_, err := run(b, chromedp.KeyEvent(text+kb.Enter))
	return err
}

// Eval returns the value of a JavaScript expression, as text.
func (b *Browser) Eval(expression string) (string, error) {
	return run(b, chromedp.Evaluate[string]("String("+expression+")"))
}

// TakeActivity returns the activity since it was last taken.
func (b *Browser) TakeActivity() Activity {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.activity
	b.activity = Activity{}
	return taken
}

// note is a listener and not a subscription, so that it has seen an event before any later call returns.
func (b *Browser) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	a := &b.activity
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		a.Complaints = append(a.Complaints, (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
	case *runtime.EventConsoleAPICalled:
		complaint := "console." + string(e.Type)
		for _, argument := range e.Args {
			complaint += " " + string(argument.Value) + argument.Description
		}
		a.Complaints = append(a.Complaints, complaint)
	case *log.EventEntryAdded:
		a.Complaints = append(a.Complaints, e.Entry.Text+" "+e.Entry.URL)
	case *network.EventRequestWillBeSent:
		a.Requests = append(a.Requests, e.Request.URL)
	}
}
