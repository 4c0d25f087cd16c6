// Command restate is the handler with which Restate pays the bench's transfers. It is a
// module of its own, so that binlane does not depend on Restate's SDK.
//
// Its arguments are its address, the bank's URL and the number of calls in flight.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"strings"

	restate "github.com/restatedev/sdk-go"
	"github.com/restatedev/sdk-go/server"
)

// A transfer is the part of a record that binlane sends to the bank.
type transfer struct {
	ID     string          `json:"transfer_id"`
	User   string          `json:"user_id"`
	Fields json.RawMessage `json:"fields"`
}

type payer struct {
	client *http.Client
	url    string
}

func main() {
	inFlight, err := strconv.Atoi(os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	// The default keeps two idle connections, and would open a new one for most calls.
	p := payer{client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: inFlight}}, url: os.Args[2]}
	// The default logs each invocation.
	slog.SetLogLoggerLevel(slog.LevelWarn)
	user := restate.NewObject("User").Handler("Pay", restate.NewObjectHandler(p.pay))
	log.Fatal(server.NewRestate().Bind(user).Start(context.Background(), os.Args[1]))
}

// pay runs for one transfer of a user at a time, and Restate records the call's end.
func (p payer) pay(ctx restate.ObjectContext, t transfer) (restate.Void, error) {
	_, err := restate.Run(ctx, func(ctx restate.RunContext) (restate.Void, error) { return restate.Void{}, p.call(ctx, t) })
	if err != nil {
		return restate.Void{}, err
	}
	return restate.Void{}, nil
}

func (p payer) call(ctx context.Context, t transfer) error {
	body, err := json.Marshal(t)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.Replace(p.url, "{id}", t.ID, 1), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", "restate:"+t.ID+":1")
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	var answer struct {
		Result string `json:"result"`
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return err
	}
	if answer.Result != "paid" {
		return errors.New("the bank did not pay")
	}
	return nil
}
