package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/platform/oauth"
)

func readOAuth2(v value) *executor.OAuth2 {
	if !v.is(yaml.MappingNode, "the keys token_url, client_id and client_secret") {
		return nil
	}
	return readCredentials(v.section(oauth2Keys))
}

func readCredentials(s section) *oauth.Credentials {
	const (
		urlExample    = `a URL such as "https://auth.internal/token"`
		secretExample = `a secret such as "${CLIENT_SECRET}"`
	)
	grant := &oauth.Credentials{
		TokenURL:     s.required("token_url", urlExample).text("", urlExample),
		ClientID:     s.required("client_id", "the client's id").text("", "the client's id"),
		ClientSecret: s.required("client_secret", secretExample).secret(secretExample),
	}
	for _, scope := range s.get("scopes").oneOrMore("a scope, or a list of them") {
		grant.Scopes = append(grant.Scopes, strings.Fields(scope.text("", "a scope"))...)
	}
	for _, e := range s.get("params").entries() {
		if slices.Contains(oauth.OwnParams, e.name) {
			e.failf("this has a key of its own in %s; set it there", s.key)
		}
		if grant.Params == nil {
			grant.Params = map[string]string{}
		}
		grant.Params[e.name] = e.text("", "text")
	}
	return grant
}

func readSign(v value) *executor.Sign {
	if !v.is(yaml.MappingNode, "the keys header, secret and message") {
		return nil
	}
	s := v.section(signKeys)
	const (
		headerExample = "a header's name, such as X-Signature"
		secretExample = `a secret such as "${SIGNING_KEY}"`
	)
	sign := &executor.Sign{
		Header:         s.required("header", headerExample).text("", headerExample),
		Secret:         s.required("secret", secretExample).secret(secretExample),
		Algorithm:      s.get("algorithm").choice("", "hmac-sha256", "hmac-sha384", "hmac-sha512", "hmac-sha1"),
		Encoding:       s.get("encoding").choice("", "hex", "hex-upper", "base64", "base64url"),
		SecretEncoding: s.get("secret_encoding").choice("", "text", "hex", "base64"),
	}
	// A message may have line breaks, and a prefix may end in a space.
	sign.Message, _ = s.get("message").expand(`a template such as "{timestamp}.{body}"`, template.Escape)
	sign.Prefix, _ = s.get("prefix").expand(`a template such as "sha256="`, template.Escape)
	return sign
}
