package oauth_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/oauth"
)

// refusingBroker fails every token at once, without the challenge that Apache Kafka sends first.
func refusingBroker(t *testing.T) []string {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	cluster.ControlKey(int16(kmsg.SASLHandshake), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return request.ResponseKind(), nil, true
	})
	cluster.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.ErrorCode = int16(kafka.SASLAuthenticationFailed)
		return response, nil, true
	})
	return cluster.ListenAddrs()
}

func TestARefusedTokenIsReplacedAtMostOnceASecond(t *testing.T) {
	var issued atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "token%d", "expires_in": 3600}`, issued.Add(1))
	}))
	defer issuer.Close()
	origin, _ := url.Parse(issuer.URL)
	tokens := oauth.NewKafkaTokens(oauth.Credentials{TokenURL: issuer.URL}, origin, nil)
	cluster := connect.NewSecuredKafka(refusingBroker(t), connect.Security{SASL: connect.SASL{Mechanism: connect.OAuthBearer, Tokens: tokens}})
	defer cluster.Close()
	began := time.Now()
	for issued.Load() < 2 {
		if err := cluster.Reach(t.Context()); !errors.Is(err, connect.ErrSecurity) || time.Since(began) > 10*time.Second {
			t.Fatalf("%d tokens were issued, and the last try gave: %v", issued.Load(), err)
		}
		time.Sleep(20 * time.Millisecond)
	}
	if took := time.Since(began); took < time.Second {
		t.Errorf("the second token was asked for after %s", took)
	}
}
