package tests

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/runner/config"
)

func TestEveryInputReachesASettingByTheEnvironment(t *testing.T) {
	data, err := os.ReadFile("../../action.yml")
	if err != nil {
		t.Fatal(err)
	}
	action := string(data)
	// A setting's variable is either taken or refused for its value; any other is named as ignored.
	isRead := func(variable string) bool {
		settings, err := config.Load(config.Sources{Environ: []string{variable + "=1"}})
		return err != nil || len(settings.Ignored) == 0
	}
	_, inputs, _ := strings.Cut(action, "\ninputs:")
	inputs, _, _ = strings.Cut(inputs, "\noutputs:")
	names := regexp.MustCompile(`(?m)^  (\S+):$`).FindAllStringSubmatch(inputs, -1)
	if len(names) == 0 {
		t.Fatal("found no inputs")
	}
	for _, input := range names {
		use := regexp.MustCompile(`(?m)^ +INPUT_(\w+): \$\{\{ inputs\.` + input[1] + ` }}$`).FindStringSubmatch(action)
		if use == nil || !isRead(use[1]) || strings.Count(action, "inputs."+input[1]+" ") != 1 {
			t.Errorf("input %s is not passed once, in a variable that qcr-ci reads: %q", input[1], use)
		}
	}
}
