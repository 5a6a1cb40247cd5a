package project

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
)

// keyWitness answers as a scripted model, and keeps the host and the Authorization of the last request.
type keyWitness struct{ last string }

func (w *keyWitness) RoundTrip(request *http.Request) (*http.Response, error) {
	w.last = strings.TrimSpace(request.URL.Host + " " + request.Header.Get("Authorization"))
	return scripted.New(nil).RoundTrip(request)
}

func openModels(t *testing.T, classifierSettings string, transport http.RoundTripper) (*Models, error) {
	t.Helper()
	settings := filepath.Join(t.TempDir(), "settings.json")
	if err := os.WriteFile(settings, []byte(`{"safety_classifier": `+classifierSettings+`}`), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := Open(Invocation{Transport: transport, Environ: []string{
		"HOME=" + t.TempDir(), "QCR_CWD=" + t.TempDir(), "QCR_SETTINGS=" + settings, "QCR_MODEL=big",
		"QCR_BASE_URL=http://agent.test/v1", "QCR_API_KEY=agent-key", "OPENAI_API_KEY=other-key", "OWN=own-key",
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p.NewModels()
}

func TestTheAgentsKeyGoesOnlyToTheAgentsServer(t *testing.T) {
	for _, c := range []struct{ settings, want string }{
		// On the agent's own server the classifier does use the agent's key.
		{`{}`, "agent.test Bearer agent-key"},
		{`{"model": "small"}`, "agent.test Bearer agent-key"},
		{`{"base_url": "http://agent.test/v1/"}`, "agent.test Bearer agent-key"},

		{`{"base_url": "http://other.test/v1"}`, "other.test"},
		{`{"base_url": "http://agent.test:8001/v1"}`, "agent.test:8001"},
		{`{"base_url": "http://agent.test/v1/../tenant"}`, "agent.test"},
		{`{"base_url": "http://other.test/v1", "api_key_env": "OWN"}`, "other.test Bearer own-key"},
		{`{"api_key_env": "OWN"}`, "agent.test Bearer own-key"},
	} {
		var witness keyWitness
		models, err := openModels(t, c.settings, &witness)
		if err != nil {
			t.Fatalf("%s: %v", c.settings, err)
		}
		_, err = models.Ask(t.Context(), classifier.Question{Purpose: "fast", Text: "ls"})
		if err != nil || witness.last != c.want {
			t.Errorf("%s: the classifier's request was %q (%v), want %q", c.settings, witness.last, err, c.want)
		}
		_, err = models.Complete(t.Context(), "", model.Request{Purpose: "fast"})
		if err != nil || witness.last != "agent.test Bearer agent-key" {
			t.Errorf("%s: the agent's request was %q (%v)", c.settings, witness.last, err)
		}
	}
}

func TestAMissingClassifierKeyIsNotReplacedByTheAgents(t *testing.T) {
	_, err := openModels(t, `{"base_url": "http://other.test/v1", "api_key_env": "UNSET"}`, &keyWitness{})
	if err == nil || !strings.Contains(err.Error(), "api_key_env") {
		t.Errorf("got %v", err)
	}
}
