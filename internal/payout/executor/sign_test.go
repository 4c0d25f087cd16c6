package executor

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strconv"
	"testing"
	"time"
)

// The sums are those of test case 2 in RFC 4231 and RFC 2202.
func TestSignaturesOfKnownMessages(t *testing.T) {
	address, requests := recording(t)
	for want, sign := range map[string]Sign{
		"5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843":                                 {Secret: "Jefe"},
		"sha1 EFFCDF6AE5EB2FA2D27416D5F184DF9C259A7C79":                                                    {Secret: "4a656665", SecretEncoding: "hex", Algorithm: "hmac-sha1", Encoding: "hex-upper", Prefix: "sha1 "},
		"W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM=":                                                     {Secret: "SmVmZQ==", SecretEncoding: "base64", Encoding: "base64"},
		"W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM":                                                      {Secret: "Jefe", Encoding: "base64url"},
		"af45d2e376484031617f78d2b58a6b1b9c7ef464f5a01b47e42ec3736322445e8e2240ca5e69e2c78b3239ecfab21649": {Secret: "Jefe", Algorithm: "hmac-sha384"},
	} {
		sign.Header, sign.Message = "x-signature", "what do ya want for nothing?"
		call(t, build(t, Config{URL: address, Sign: &sign}), withX("1"))
		if got := (<-requests).Header.Get("X-Signature"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheServiceCanCheckASignature(t *testing.T) {
	t.Setenv("V", "a&b")
	address, requests := recording(t)
	other, elsewhere := recording(t)
	config := Config{
		URL: address + "/pay/{fields.x}?at={timestamp}", Format: Form, Body: Object{{"v", String("${V}")}},
		Headers: map[string]string{"X-Timestamp": "{timestamp}"},
		Sign:    &Sign{Header: "X-Signature", Secret: "key", Message: "{timestamp}\n{method}\n{path}\n{body}.", Prefix: "t={timestamp},v1="},
		Lookup:  &Lookup{URL: address + "/{key}", Outcomes: lookupRules},
	}
	e, began := build(t, config), time.Now().Unix()
	call(t, e, withText("a/ 이"))
	e.LookUp(t.Context(), withX("1"))
	for range 2 {
		r := <-requests
		stamp, mac := r.Header.Get("X-Timestamp"), hmac.New(sha256.New, []byte("key"))
		fmt.Fprintf(mac, "%s\n%s\n%s\n%s.", stamp, r.Method, r.RequestURI, r.body)
		second, _ := strconv.ParseInt(stamp, 10, 64)
		if got, want := r.Header.Get("X-Signature"), fmt.Sprintf("t=%s,v1=%x", stamp, mac.Sum(nil)); got != want || second < began || second > time.Now().Unix() {
			t.Errorf("%s: got %s, want %s", r.Method, got, want)
		}
	}

	config.Lookup.URL = other + "/{key}"
	build(t, config).LookUp(t.Context(), withX("1"))
	if got := (<-elsewhere).Header.Get("X-Signature"); got != "" {
		t.Errorf("another host got %s", got)
	}
}
