package model

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/openai/openai-go/v3/option"
)

// A reasoning model is silent while it thinks, and a local one while it reads the prompt.
const (
	hostedStall    = 3 * time.Minute
	localStall     = 5 * time.Minute
	connectTimeout = 8 * time.Second
)

// Config says which model to reach, and how.
type Config struct {
	// BaseURL defaults to the named provider's endpoint, or else OpenAI's.
	BaseURL string
	APIKey  string
	Model   string
	// API is auto (or empty), chat or responses.
	API string
	// Provider names a profile; auto (or empty) takes it from BaseURL.
	Provider string
	// Transport replaces the network if it is not nil.
	Transport http.RoundTripper
	// OnRetry, if set, is told of each wait and its cause. The text may quote the server.
	OnRetry func(notice string)
	// StallTimeout is the longest silence to wait through; zero picks one for the server.
	StallTimeout time.Duration
	// Redact, if set, hides secrets from the model. It is applied to the system prompt, the tools' descriptions,
	// and once to each message's text and call arguments; not to the reasoning that a server wants back.
	// Replies are returned as they came, but an error quotes the server redacted.
	// It must be safe for concurrent use.
	Redact func(string) string
}

// Client talks to one model. It is safe for concurrent use.
type Client struct {
	config     Config
	endpoint   *url.URL
	profile    *profile
	wire       wire
	http       *http.Client
	sdkOptions []option.RequestOption
	// envelopes maps each purpose to its latest *envelope.
	envelopes sync.Map

	// What the server has shown about itself so far.
	hasAnswered  atomic.Bool
	alwaysThinks atomic.Bool
	refused      atomic.Uint32
}

// New checks a configuration without any I/O. Its errors are usage errors.
func New(config Config) (_ *Client, err error) {
	config.APIKey = strings.TrimSpace(config.APIKey)
	config.Model = strings.TrimSpace(config.Model)
	c := &Client{config: config}
	if err := c.resolveEndpoint(); err != nil {
		return nil, err
	}
	if c.wire, err = chooseWire(config.API, c.profile); err != nil {
		return nil, err
	}
	switch {
	case config.APIKey == "" && profileAt(c.endpoint).domains != nil:
		return nil, fmt.Errorf("no API key for %s; set QCR_API_KEY or OPENAI_API_KEY, "+
			"or point --base-url at a local server", c.endpoint.Host)
	case strings.ContainsFunc(config.APIKey, unicode.IsControl):
		return nil, errors.New("the API key holds a line break or control character; set it to the key alone")
	case config.Model == "":
		return nil, errors.New("no model named; set --model or QCR_MODEL")
	}
	c.alwaysThinks.Store(c.profile.alwaysThinks)
	c.http = &http.Client{Transport: config.Transport, CheckRedirect: followWithinOrigin}
	if config.Transport == nil {
		c.http.Transport = newTransport()
	}
	c.sdkOptions = []option.RequestOption{
		option.WithBaseURL(c.endpoint.String()),
		option.WithHTTPClient(c.http),
		option.WithMaxRetries(0),
	}
	return c, nil
}

// Local reports whether the server is self-hosted, and so may be slow and need no key.
func (c *Client) Local() bool {
	return c.profile.port != "" || isPrivateHost(c.endpoint.Hostname())
}

// ContextWindow is the window, in tokens, to assume when the operator gives none.
func (c *Client) ContextWindow() int { return c.profile.window }

// String names the model, its endpoint and its profile, without any credential.
func (c *Client) String() string {
	return fmt.Sprintf("%s at %s (%s)", c.config.Model, c.address(), c.profile.name)
}

// address is the URL that requests go to, without credentials or query.
func (c *Client) address() string {
	return c.endpoint.Scheme + "://" + c.endpoint.Host + c.endpoint.Path + c.wire.path()
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		// Without pings, every retry of a stalled request would reuse the dead connection.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		WriteBufferSize:     256 << 10,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     90 * time.Second,
	}
}

// followWithinOrigin refuses a redirect that would send the key and the conversation to another server.
func followWithinOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	sameOrigin := next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host
	if sameOrigin && next.Method == first.Method && len(via) < 4 {
		return nil
	}
	return http.ErrUseLastResponse
}
