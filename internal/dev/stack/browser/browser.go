// Package browser drives a headless Chromium, for tests. It speaks the few DevTools calls that
// they need over a pipe, so it opens no port. The browser dies with the caller.
package browser

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
)

// patience bounds one call, on a busy machine.
const patience = 2 * time.Minute

// Browser has one tab. It is for one goroutine.
type Browser struct {
	// Complaints are the exceptions, and the errors and warnings of the console, and Requests the URLs that the tab has asked for.
	// Both are as of the latest call.
	Complaints, Requests []string

	process  *stack.Process
	to, from *os.File
	messages *bufio.Reader
	session  string
	calls    int
}

// Params are a call's.
type Params map[string]any

// Start keeps the browser's files in folder, which must be empty.
func Start(folder string) (b *Browser, err error) {
	path, err := stack.Chromium(context.Background())
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--remote-debugging-pipe", "--user-data-dir="+filepath.Join(folder, "profile"),
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it does not start as root otherwise
	}
	cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+folder, "XDG_CACHE_HOME="+folder)
	b, cmd.ExtraFiles = &Browser{}, make([]*os.File, 2)
	if cmd.ExtraFiles[0], b.to, err = os.Pipe(); err == nil {
		b.from, cmd.ExtraFiles[1], err = os.Pipe()
	}
	if err == nil {
		b.process, err = stack.StartProcess(cmd)
	}
	if err = errors.Join(err, cmd.ExtraFiles[0].Close(), cmd.ExtraFiles[1].Close()); err != nil {
		return nil, err
	}
	b.messages = bufio.NewReader(b.from)
	if err := b.attach(); err != nil {
		b.Close()
		return nil, fmt.Errorf("start %s: %w", path, err)
	}
	return b, nil
}

func (b *Browser) attach() error {
	var tab struct{ TargetID, SessionID string }
	err := b.call("Target.createTarget", Params{"url": "about:blank"}, &tab)
	if err == nil {
		err = b.call("Target.attachToTarget", Params{"targetId": tab.TargetID, "flatten": true}, &tab)
	}
	b.session = tab.SessionID
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		if err == nil {
			err = b.Do(domain+".enable", nil)
		}
	}
	return err
}

// Close ends the browser.
func (b *Browser) Close() {
	b.process.Kill()
	_, _ = b.to.Close(), b.from.Close()
}

// Do makes a DevTools call.
func (b *Browser) Do(method string, params Params) error { return b.call(method, params, &struct{}{}) }

// Eval returns the value of a JavaScript expression, as text.
func (b *Browser) Eval(expression string) (string, error) {
	var evaluated struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	err := b.call("Runtime.evaluate", Params{"expression": "String(" + expression + ")"}, &evaluated)
	if err == nil && evaluated.ExceptionDetails != nil {
		err = fmt.Errorf("%s: %s", expression, evaluated.ExceptionDetails)
	}
	return evaluated.Result.Value, err
}

// Type enters text where the focus is, and presses Enter.
func (b *Browser) Type(text string) error {
	return errors.Join(b.Do("Input.insertText", Params{"text": text}),
		b.Do("Input.dispatchKeyEvent", Params{"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13}))
}

// Screenshot returns a PNG of the window.
func (b *Browser) Screenshot() ([]byte, error) {
	var shot struct{ Data []byte }
	err := b.call("Page.captureScreenshot", nil, &shot)
	return shot.Data, err
}

type message struct {
	ID        int             `json:"id,omitempty"`
	SessionID string          `json:"sessionId,omitempty"`
	Method    string          `json:"method"`
	Params    json.RawMessage `json:"params,omitempty"`
	Result    json.RawMessage `json:"result,omitempty"`
	Error     json.RawMessage `json:"error,omitempty"`
}

// call reads messages, which each end in a NUL, up to its answer.
func (b *Browser) call(method string, params Params, result any) error {
	b.calls++
	sent := message{ID: b.calls, SessionID: b.session, Method: method}
	if params != nil {
		sent.Params, _ = json.Marshal(params) // they are plain values
	}
	encoded, _ := json.Marshal(sent)
	_, err := b.to.Write(append(encoded, 0))
	err = cmp.Or(err, b.from.SetReadDeadline(time.Now().Add(patience)))
	for err == nil {
		var m message
		if encoded, err = b.messages.ReadBytes(0); err == nil {
			err = json.Unmarshal(encoded[:len(encoded)-1], &m)
		}
		switch {
		case m.ID != sent.ID:
			b.note(m)
		case m.Error != nil:
			err = errors.New(string(m.Error))
		default:
			return json.Unmarshal(m.Result, result)
		}
	}
	return fmt.Errorf("%s: %w", method, err)
}

func (b *Browser) note(event message) {
	switch event.Method {
	case "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded":
		b.Complaints = append(b.Complaints, string(event.Params))
	case "Network.requestWillBeSent":
		var sent struct{ Request struct{ URL string } }
		_ = json.Unmarshal(event.Params, &sent)
		b.Requests = append(b.Requests, sent.Request.URL)
	}
}
