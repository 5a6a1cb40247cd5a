package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

const guidanceFile = "AGENTS.md"

// Guidance joins the AGENTS.md files from the checkout's top level down to dir.
func (t *Team) Guidance(root, dir string) string {
	var above string
	if dir != root && host.Within(root, dir) {
		above = t.Guidance(root, filepath.Dir(dir))
	}
	entries, _ := os.ReadDir(dir) // A folder that cannot be listed has no guidance.
	for _, entry := range entries {
		if !strings.EqualFold(entry.Name(), guidanceFile) {
			continue
		}
		text, err := t.readGuidance(root, host.Resolve(dir, entry.Name()))
		if err != nil {
			name := host.ShortPath(root, filepath.Join(dir, entry.Name()))
			t.Journal.Warn(report.SettingIgnored, fmt.Sprintf("%s is ignored: %v", name, err))
			continue
		}
		return strings.TrimSpace(above + "\n\n" + text)
	}
	return above
}

func (t *Team) readGuidance(root, resolved string) (string, error) {
	inWorkTree := host.Within(root, resolved) && !host.Within(filepath.Join(root, ".git"), resolved)
	if !inWorkTree || secrets.IsCredentialFile(resolved) {
		return "", errors.New("it links to a file that is not the repository's own text; make it a regular file")
	}
	file, err := t.Env.Limits.Open(resolved)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return config.DecodeText(file, config.MaxInputBytes)
}
