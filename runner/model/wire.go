package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// wire is all that differs between the APIs. An implementation holds no state.
type wire interface {
	// path is where requests go, below the base URL.
	path() string
	// setHeaders adds the key, which may be empty, and any header that the API demands.
	setHeaders(header http.Header, apiKey string)
	// envelopeParams returns a request without its conversation, and the name of the list that
	// the conversation is appended to. It records in e the choices that it made.
	envelopeParams(e *envelope) (params json.Marshaler, list string)
	// messageParams returns the entries, at least one, that a message becomes in that list.
	// Breakpoint is true only for the last message, and only if e.breakpointAfterLast was set.
	messageParams(message *Message, breakpoint bool) []json.Marshaler
	// newParser returns a parser that assembles, in reply, the answer to a request sent with e.
	newParser(reply *partialReply, e *envelope) parser
	// cure returns advice on a failure that is particular to this API, or "".
	cure(failed *failure) string
}

// apis lists the values of Config.API. The first is the default for a profile that names none.
var apis = []struct {
	name string
	wire wire
}{
	{"chat", chatWire{}},
	{"responses", responsesWire{}},
}

// chooseWire returns the wire of the named API, or for auto the one that the profile prefers.
func chooseWire(name string, p *profile) (wire, error) {
	wanted := strings.ToLower(name)
	if wanted == "" || wanted == "auto" {
		wanted = cmp.Or(p.api, apis[0].name)
	}
	var names []string
	for _, api := range apis {
		if api.name == wanted {
			return api.wire, nil
		}
		names = append(names, api.name)
	}
	last := len(names) - 1
	return nil, fmt.Errorf("unknown API %q; use auto, %s or %s", name, strings.Join(names[:last], ", "), names[last])
}

// bearerAuth is embedded by the wires that send the key as a bearer token.
type bearerAuth struct{}

func (bearerAuth) setHeaders(header http.Header, apiKey string) {
	if apiKey != "" {
		header.Set("Authorization", "Bearer "+apiKey)
	}
}
