package model

import (
	"context"
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

const maxCatalogBytes = 16 << 20

// Catalog is what a server says about its models. Many say nothing.
type Catalog struct {
	// Models are the names on offer, and Listed says whether this client's is among them.
	Models []string
	Listed bool
	// Window is the context size of this client's model in tokens, or 0 if it is not stated.
	Window int
}

// Catalog asks the server for its list of models. Any failure gives an empty one.
func (c *Client) Catalog(ctx context.Context) (catalog Catalog) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.endpoint.JoinPath("models").String(), nil)
	if err != nil {
		return catalog
	}
	c.wire.setHeaders(request.Header, c.config.APIKey)
	response, err := c.http.Do(request)
	if err != nil {
		return catalog
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxCatalogBytes))
	entries := gjson.GetBytes(body, "data").Array()
	for _, entry := range entries {
		name := entry.Get("id").Str
		if name == "" {
			continue
		}
		catalog.Models = append(catalog.Models, name)
		catalog.Listed = catalog.Listed || name == c.config.Model
		// llama.cpp serves its one model under any name.
		if name == c.config.Model || len(entries) == 1 {
			catalog.Window = int(maxCount(entry, "meta.n_ctx", "max_model_len", "context_length", "max_input_tokens"))
		}
	}
	return catalog
}
