package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/spell"
)

// The model's key is in KeyVariable, or else in OpenAIKeyVariable.
const (
	KeyVariable       = "QCR_API_KEY"
	OpenAIKeyVariable = "OPENAI_API_KEY"
)

// noteMisspeltVariables only warns, since a job may have QCR_ variables of its own.
func (s *Settings) noteMisspeltVariables(environ []string) {
	known := []string{KeyVariable, s.Classifier.APIKeyEnv}
	for _, k := range s.keys() {
		known = append(known, k.variable)
	}
	known = slices.DeleteFunc(known, func(name string) bool { return name == "" })
	slices.Sort(known)
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		looksLikeOurs := strings.HasPrefix(strings.ToUpper(name), "QCR_") && !strings.HasPrefix(name, "QCR_TEST_")
		if looksLikeOurs && value != "" && !slices.Contains(known, name) {
			s.Ignored = append(s.Ignored,
				fmt.Sprintf("the variable %s is ignored; did you mean %s?", name, spell.Nearest(name, known)))
		}
	}
}

// checkSandboxPaths refuses a path such as $HOME/x, which would be taken for a folder in the checkout.
func (s *Settings) checkSandboxPaths() error {
	for _, path := range slices.Concat(s.Writable, s.Readable) {
		if strings.HasPrefix(path, "$") {
			return fmt.Errorf("sandbox: variables are not expanded in %q; write the path out, or start it with ~/",
				path)
		}
	}
	return nil
}
