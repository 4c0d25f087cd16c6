package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

// restatePrograms are the paths of Restate's server, and of the handler that it invokes.
type restatePrograms struct{ server, handler string }

func installRestate(ctx context.Context, r *bench) (peerConsumer, error) {
	server, err := stack.InstallRestate(ctx)
	if err != nil {
		return peerConsumer{}, err
	}
	source, err := packageFolder(ctx, "internal/dev/bench")
	if err != nil {
		return peerConsumer{}, err
	}
	programs := restatePrograms{server: server, handler: filepath.Join(r.Folder, "restate-handler")}
	if _, err := goCommand(ctx, "build", "-C", filepath.Join(source, "restate"), "-o", programs.handler, "."); err != nil {
		return peerConsumer{}, err
	}
	r.notePeer("Restate " + stack.RestateVersion)
	return peerConsumer{restate, programs.start}, nil
}

// start gives the server an empty store, and joins the topic to the handler.
func (programs restatePrograms) start(ctx context.Context, p *pipeline, l load, bankURL string) ([]rig.Process, error) {
	data := filepath.Join(p.Folder, p.newName())
	p.OnClose(func() error { return os.RemoveAll(data) })
	values := map[string]string{"DATA": data, "BROKER": p.broker.Addr(), "IN_FLIGHT": strconv.Itoa(l.inFlight)}
	for _, name := range []string{"NODE", "ADMIN", "INGRESS", "HANDLER"} {
		port, err := stack.FreePort()
		if err != nil {
			return nil, err
		}
		values[name] = fmt.Sprint("127.0.0.1:", port)
	}
	template, err := peerFiles.ReadFile("peers/restate.toml")
	if err != nil {
		return nil, err
	}
	config := os.Expand(string(template), func(name string) string { return values[name] })
	if err := os.WriteFile(data+".toml", []byte(config), 0o600); err != nil {
		return nil, err
	}
	handler, err := p.startPeer(exec.Command(programs.handler, values["HANDLER"], bankURL, values["IN_FLIGHT"]))
	if err != nil {
		return nil, err
	}
	server, err := p.startPeer(exec.Command(programs.server, "--config-file", data+".toml"))
	if err != nil {
		return nil, err
	}
	if err := subscribeRestate(ctx, values["ADMIN"], values["HANDLER"], p.topic.name); err != nil {
		return nil, rig.Explain(err.Error(), server, handler)
	}
	return []rig.Process{server, handler}, nil
}

func subscribeRestate(ctx context.Context, admin, handler, topic string) error {
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	err := rig.Persist(ctx, "Restate to register its handler", func() error {
		return postJSON(ctx, "http://"+admin+"/deployments", fmt.Sprintf(`{"uri": "http://%s"}`, handler))
	})
	if err != nil {
		return err
	}
	return postJSON(ctx, "http://"+admin+"/subscriptions",
		fmt.Sprintf(`{"source": "kafka://bench/%s", "sink": "service://User/Pay", "options": {"auto.offset.reset": "earliest"}}`, topic))
}

func postJSON(ctx context.Context, url, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("POST %s: %s: %s", url, response.Status, answer)
	}
	return err
}
