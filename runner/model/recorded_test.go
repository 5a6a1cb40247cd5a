package model_test

import (
	"os"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

// The recordings are unedited replies of SmolLM2-1.7B-Instruct through llama.cpp b9222.
func TestRecordedStreams(t *testing.T) {
	for file, c := range map[string]struct {
		maxTokens int
		want      string
		usage     model.Usage
	}{
		"responses-cut-off.sse": {20, "|cut", model.Usage{Input: 150, Output: 20}},
	} {
		instantly(t, file, func(t *testing.T) {
			stream, err := os.ReadFile("testdata/llama.cpp/" + file)
			if err != nil {
				t.Fatal(err)
			}
			api, _, _ := strings.Cut(file, "-")
			request := turn()
			request.MaxTokens = c.maxTokens
			reply := newRig(t, model.Config{API: api}, scripted.Step{Body: string(stream)}).ask(request)
			if describe(reply) != c.want || reply.Usage != c.usage {
				t.Errorf("got %q with %+v", describe(reply), reply.Usage)
			}
		})
	}
}
