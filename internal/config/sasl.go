package config

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/internal/platform/oauth"
)

var (
	passwordNames = []string{"username", "password"}
	bearerNames   = []string{"oauth2", "token_file", "extensions"}

	saslKeys       = keys{prefix: "kafka.sasl.", valid: slices.Concat([]string{"mechanism"}, passwordNames, bearerNames)}
	saslOAuth2Keys = keys{prefix: "kafka.sasl.oauth2.", valid: []string{"token_url", "client_id", "client_secret", "scopes", "params", "tls"}}

	// These are RFC 7628's.
	extensionName  = regexp.MustCompile(`^[A-Za-z]+$`)
	extensionValue = regexp.MustCompile(`^[ -~]+$`)
)

func readSASL(v value) connect.SASL {
	const mechanisms = "plain, scram-sha-256, scram-sha-512 or oauthbearer"
	if !v.is(yaml.MappingNode, "the keys mechanism, username and password") {
		return connect.SASL{}
	}
	s := v.section(saslKeys)
	sasl := connect.SASL{Mechanism: strings.ToUpper(s.required("mechanism", mechanisms).choice("", "plain", "scram-sha-256", "scram-sha-512", "oauthbearer"))}
	unused := bearerNames
	if sasl.Mechanism == connect.OAuthBearer {
		unused = passwordNames
	}
	for _, name := range unused {
		if other := s.get(name); !other.absent() {
			other.failf("the mechanism %s does not use this; remove it, or change kafka.sasl.mechanism", strings.ToLower(sasl.Mechanism))
		}
	}
	if sasl.Mechanism == connect.OAuthBearer {
		sasl.Tokens, sasl.Extensions = readTokens(s), readExtensions(s.get("extensions"))
		return sasl
	}
	sasl.Username = s.required("username", "the account's name").text("", "the account's name")
	sasl.Password = s.required("password", `a secret such as "${KAFKA_PASSWORD}", in quotes if it starts with "#" or "&"`).secret("a secret such as ${KAFKA_PASSWORD}")
	return sasl
}

func readTokens(sasl section) connect.Tokens {
	if file := sasl.get("token_file"); !file.absent() {
		if !sasl.get("oauth2").absent() {
			file.failf("kafka.sasl.oauth2 gives a token too; keep one of the two")
		}
		return connect.TokenFile(file.path())
	}
	s := sasl.required("oauth2", "the keys token_url, client_id and client_secret, or else kafka.sasl.token_file").section(saslOAuth2Keys)
	credentials, secured := readCredentials(s), readTLS(s)
	origin, err := url.Parse(credentials.TokenURL)
	switch written := s.get("token_url"); {
	case err != nil || origin.Scheme != "http" && origin.Scheme != "https" || httpclient.Address(origin) == "" || origin.User != nil:
		written.failf("write a URL such as https://login.example.com/oauth2/token, without a user or a password")
		return nil
	case secured != nil && origin.Scheme == "http":
		written.failf("kafka.sasl.oauth2.tls has no effect on it; write https://, or remove that section")
	}
	return oauth.NewKafkaTokens(*credentials, origin, secured)
}

func readExtensions(v value) map[string]string {
	extensions := map[string]string{}
	for _, e := range v.entries() {
		if !extensionName.MatchString(e.name) || e.name == "auth" {
			e.failf("an extension's name has only letters, and is not auth; write one such as logicalCluster")
		}
		extensions[e.name] = e.matching("", extensionValue, "use only ASCII, on one line")
	}
	return extensions
}
