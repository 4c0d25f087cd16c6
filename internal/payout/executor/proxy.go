package executor

import (
	"net/url"
	"strings"

	"github.com/binlane/binlane/internal/platform/httpclient"
)

// parseProxy returns nil for "". It does not pass on url.Parse's error, which quotes the password.
func parseProxy(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	proxy, err := url.Parse(text)
	if err != nil || proxy.Scheme != "http" || httpclient.Address(proxy) == "" || strings.Trim(proxy.Path, "/")+proxy.RawQuery+proxy.Fragment != "" {
		return nil, mistake("this is not an http proxy's address; write it as in http://proxy.internal:3128, or with user:password@ "+
			"before the host, percent-encoded", "proxy")
	}
	return proxy, nil
}

// admitProxy refuses a Host header that would take the request, and its secrets, to another host.
func (e *endpoint) admitProxy() error {
	if e.client.Forwards() && e.headers.has("Host") {
		return mistake("a proxy sends an http request to the name in Host, and not to the URL's; remove this header, or use https", "headers", "Host")
	}
	return nil
}
