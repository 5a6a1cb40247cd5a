package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/injection"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

const guidanceFile = "AGENTS.md"

// brief gathers what the agent starts from.
func (r *run) brief(ctx context.Context) (brief, error) {
	b := brief{task: r.secrets.Redact(r.task)}
	if !r.settings.NoRepoConfig {
		b.guidance = r.secrets.Redact(r.guidance(r.cwd))
	}
	for _, m := range r.materials {
		if strings.TrimSpace(m.text) == "" {
			r.warn(report.SettingIgnored, "--context "+m.name+" is empty; check the step that makes it")
		}
		shown, err := r.present(ctx, m)
		if err != nil {
			return b, err
		}
		b.materials = append(b.materials, shown)
	}
	if r.settings.Verify != "" {
		// A test that hangs may be the very thing to fix, so it must not use up the run.
		patience := cmp.Or(r.allowed, config.Defaults().Timeout) / 4
		limited, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		output, err := r.runVerify(limited)
		if err != nil {
			return b, err
		}
		if ended(limited) != nil {
			output.Text += fmt.Sprintf("\n[stopped after %s; it may hang]", patience.Round(time.Millisecond))
			r.notice("the first run of the verify command was stopped after a quarter of the run's time")
		}
		b.firstVerify = "The verify command must pass when you finish. Before your work, " + r.describeVerify(output)
	}
	return b, ended(ctx)
}

// present probes untrusted material. What the window has no room for is left where the agent can search it.
func (r *run) present(ctx context.Context, m material) (shownMaterial, error) {
	m = material{r.secrets.Redact(m.name), r.secrets.Redact(m.text)}
	probed := clip.ForModel(m.text, materialBytes(r.contextWindow(r.models), len(r.materials)))
	var remark string
	if probed != m.text {
		path := filepath.Join(r.limits.Temp(), "qcr-context-"+r.nextCallID()+"-"+fmt.Sprint(os.Getpid())+".txt")
		if err := r.limits.WriteFile(path, []byte(m.text)); err != nil {
			return shownMaterial{}, fmt.Errorf("cannot keep a copy of --context %s: %w", m.name, err)
		}
		r.leftovers = append(r.leftovers, path)
		remark = "\nThe whole text is in " + path
		r.notice("--context " + m.name + " is too long to show whole; the agent sees both ends and can search the rest")
		if injection.Scan(m.text) != "" {
			probed = m.text
		}
	}
	return shownMaterial{m, remark + r.probe(ctx, "--context "+m.name, probed, true)}, ended(ctx)
}

// guidance joins the AGENTS.md files from the top level down to dir.
func (r *run) guidance(dir string) string {
	var above string
	if dir != r.repo.Root && host.Within(r.repo.Root, dir) {
		above = r.guidance(filepath.Dir(dir))
	}
	entries, _ := os.ReadDir(dir) // A folder that cannot be listed guides nobody.
	for _, entry := range entries {
		if !strings.EqualFold(entry.Name(), guidanceFile) {
			continue
		}
		text, err := r.readGuidance(sandbox.Resolve(dir, entry.Name()))
		if err != nil {
			r.warn(report.SettingIgnored, fmt.Sprintf("%s is ignored: %v", r.shortPath(filepath.Join(dir, entry.Name())), err))
			continue
		}
		return strings.TrimSpace(above + "\n\n" + text)
	}
	return above
}

func (r *run) readGuidance(resolved string) (string, error) {
	if !host.Within(r.repo.Root, resolved) || secrets.IsCredentialFile(resolved) || host.Within(filepath.Join(r.repo.Root, ".git"), resolved) {
		return "", errors.New("it links to a file that is not the repository's own text; make it a regular file")
	}
	file, err := r.limits.Open(resolved)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return config.DecodeText(file, maxInputBytes)
}
