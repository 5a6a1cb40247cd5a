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
	read := map[string]bool{"QCR_API_KEY": true} // the key is no setting
	if _, err := config.Load(config.Sources{Getenv: func(name string) string { read[name] = true; return "" }}); err != nil {
		t.Fatal(err)
	}
	_, inputs, _ := strings.Cut(action, "\ninputs:")
	inputs, _, _ = strings.Cut(inputs, "\noutputs:")
	names := regexp.MustCompile(`(?m)^  (\S+):$`).FindAllStringSubmatch(inputs, -1)
	if len(names) == 0 {
		t.Fatal("found no inputs")
	}
	for _, input := range names {
		use := regexp.MustCompile(`(?m)^ +INPUT_(\w+): \$\{\{ inputs\.` + input[1] + ` }}$`).FindStringSubmatch(action)
		if use == nil || !read[use[1]] || strings.Count(action, "inputs."+input[1]+" ") != 1 {
			t.Errorf("input %s is not passed once, in a variable that qcr-ci reads: %q", input[1], use)
		}
	}
}
