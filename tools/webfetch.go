package tools

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html/charset"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/proxy"
)

const (
	maxPageBytes = 4 << 20
	fetchTimeout = 30 * time.Second
)

func webFetchTool() *Tool {
	return &Tool{
		Name:        call.WebFetch,
		Description: "Get a web page or other text by its http(s) URL. HTML comes back as Markdown.",
		Remote:      true,
		deferred:    true,
		params:      []param{{name: "url", kind: kindString}},
		check:       func(in input) error { return proxy.CheckHTTPURL(in.text("url")) },
		run: func(ctx context.Context, c Call) (Output, error) {
			return runWithTimeout(ctx, fetchTimeout, func(ctx context.Context) (Output, error) {
				return c.set.env.fetch(ctx, c.args.text("url"))
			})
		},
	}
}

func (env Env) fetch(ctx context.Context, address string) (Output, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return Output{}, err
	}
	request.Header.Set("User-Agent", "qcr-ci")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	client := http.Client{Transport: &http.Transport{DialContext: env.dialAllowed, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return Output{}, err
	}
	defer response.Body.Close()
	text, err := env.readPage(response)
	if err != nil {
		return Output{}, fmt.Errorf("%s (HTTP %s): %w", address, response.Status, err)
	}
	if final := response.Request.URL.String(); final != request.URL.String() {
		text = "[redirected to " + final + "]\n" + text
	}
	failed := response.StatusCode >= http.StatusMultipleChoices
	if failed || text == "" {
		text = "[HTTP " + response.Status + "]\n" + text
	}
	out := env.captureText(address, text)
	if failed {
		out.ExitCode = 1
	}
	return out, nil
}

// dialAllowed sees the first URL's host and each redirect's, spelt as it is really looked up.
func (env Env) dialAllowed(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if pattern, denied := env.DeniesHost(strings.ToLower(strings.TrimSuffix(host, "."))); denied {
		return nil, fmt.Errorf("the host %s is denied by the operator's pattern %s", host, pattern)
	}
	return env.Dial(ctx, network, address)
}

func (env Env) readPage(response *http.Response) (string, error) {
	contentType := response.Header.Get("Content-Type")
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(maxPageBytes+env.Secrets.Margin())))
	if err != nil {
		return "", err
	}
	if contentType == "" {
		contentType = http.DetectContentType(body)
	}
	text := string(body)
	// The library's last resort is windows-1252, which would garble UTF-8 that names no charset.
	if encoding, _, named := charset.DetermineEncoding(body, contentType); named || !isUTF8(text) {
		if text, err = encoding.NewDecoder().String(text); err != nil {
			return "", err
		}
	}
	if checkText([]byte(clip.Head(text, pageBytes))) != nil || strings.HasPrefix(text, "%PDF-") {
		return "", fmt.Errorf("the answer is %s, not text; curl in Shell can download it", contentType)
	}
	note := ""
	if len(body) > maxPageBytes {
		kept := min(maxPageBytes, max(len(text)-env.Secrets.Margin(), 0))
		text, note = redactPart(text, env.Secrets.Spans(text), 0, kept), "\n[only the first 4 MiB were fetched]"
	}
	if strings.Contains(strings.ToLower(contentType), "html") {
		text, err = toMarkdown(env.Secrets.Redact(text), response.Request.URL.String())
	}
	return text + note, err
}

// isUTF8 ignores the last character, which may have been cut short.
func isUTF8(text string) bool {
	text = clip.Head(text, max(len(text)-1, 0))
	return strings.ToValidUTF8(text, "") == text
}

func toMarkdown(html, address string) (string, error) {
	markdown, err := converter.NewConverter(
		converter.WithEscapeMode(converter.EscapeModeDisabled),
		converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
			table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal))),
	).ConvertString(html, converter.WithDomain(address))
	if err != nil {
		return "", fmt.Errorf("the HTML cannot be converted (%w); curl in Shell gets it as it is", err)
	}
	return markdown, nil
}
