package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/tools/mcp"
)

// prepare does all that can be refused before a token is spent or an output is written.
func (r *run) prepare(inv Invocation) error {
	if err := r.configure(inv); err != nil {
		return usageError(err)
	}
	r.models.observer = r
	var err error
	if r.checkout, err = r.repo.Begin(r.protected); err != nil {
		return usageError(err)
	}
	r.secrets.Add(r.checkout.Secrets()...)
	if r.settings.MCPConfig != "" {
		if err := r.checkout.Ready(); err != nil {
			return err
		}
		r.mcpTools, r.closeMCP, err = mcp.Connect(r.ctx, r.mcp, r.secrets.Environ(), r.cwd)
		if err != nil && ended(r.ctx) == nil {
			return usageError(fmt.Errorf("--mcp-config: %w", err))
		}
	}
	if r.recorder, err = report.Open(r.reportOptions(inv)); errors.Is(err, report.ErrFolder) {
		return usageError(err)
	} else if err != nil {
		return fmt.Errorf("cannot write in %s: %w; name another folder with --out", r.out, err)
	}
	return nil
}

// configure reads the settings and inputs and builds the parts, without changing anything.
func (r *run) configure(inv Invocation) (err error) {
	if r.project, err = openProject(inv); err != nil {
		return err
	}
	if err := r.checkOutFolder(); err != nil {
		return err
	}
	r.lifetime = startLifetime(r.settings.Timeout, r.getenv)
	if err := r.awaitInputs(); err != nil {
		return err
	}
	// The sandbox takes the commands' environment as it is when it is built.
	r.secrets.Add(r.mcp.Secrets()...)
	if r.models, err = r.newModels(); err != nil {
		return err
	}
	if r.sandbox, err = r.newSandbox(r.authorizeHost); err != nil {
		return err
	}
	r.classifier = r.newClassifier(r.models, r.task)
	var dropped []string
	if r.gate, dropped, err = r.newGate(r.task, r.sandbox.Status(), r.classifier); err != nil {
		return err
	}
	r.warnEarly(report.SettingIgnored, r.settings.Ignored)
	r.warnEarly(report.RuleDropped, dropped)
	r.warnEarly(report.Sandbox, r.sandbox.Status().Gaps)
	return nil
}

// checkOutFolder refuses a folder of the project's: the patch and the search for weakened tests
// leave the out folder out. Outputs that were once committed are no reason to refuse.
func (r *run) checkOutFolder() error {
	out := sandbox.Resolve("/", r.out)
	if _, err := os.Stat(filepath.Join(out, "audit.jsonl")); err == nil {
		return nil
	}
	if entries, _ := os.ReadDir(out); slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return !strings.HasPrefix(entry.Name(), ".") && r.repo.Tracked(filepath.Join(out, entry.Name()))
	}) {
		return fmt.Errorf("--out %s holds files that git tracks, whose changes the patch would miss; name a folder of its own, such as %s",
			r.out, filepath.Join(r.out, "qcr-out"))
	}
	return nil
}

func (r *run) warnEarly(kind report.WarningKind, reasons []string) {
	for _, reason := range reasons {
		r.early = append(r.early, report.Warning{Kind: kind, Reason: reason})
	}
}

func (r *run) reportOptions(inv Invocation) report.Options {
	options := report.Options{Format: inv.Flags.OutputFormat, Stdout: inv.Stdout, Stderr: inv.Stderr, Environ: inv.Environ}
	if r.project != nil {
		options.Dir, options.Workspace, options.Format = r.out, r.repo.Root, r.settings.OutputFormat
	}
	if r.lifetime != nil {
		options.Stdout, options.Stderr = r.unblocking(inv.Stdout), r.unblocking(inv.Stderr)
	}
	return options
}

// refuse ends a run that has no audit log.
func (r *run) refuse(inv Invocation, err error) int {
	end := endingOf(err)
	if r.project != nil {
		end.reason = r.secrets.Redact(end.reason)
	} else {
		end.reason = secrets.FromEnviron(inv.Environ).Redact(end.reason)
	}
	Complain(inv.Stderr, end)
	report.Unrecorded(r.reportOptions(inv), report.Result{Status: end.status, ExitCode: end.code, Reason: end.reason})
	return end.code
}

// announce writes the first lines of the audit log.
func (r *run) announce() error {
	enforced, err := json.Marshal(r.sandbox.Status())
	if err != nil {
		return err
	}
	policy := r.gate.Policy()
	for _, list := range []*[]string{&policy.AlwaysAllow, &policy.AlwaysDeny, &policy.ProtectedPaths,
		&policy.Environment, &policy.CustomRules, &policy.Exceptions} {
		*list = r.redactAll(*list)
	}
	r.emit(report.Start{
		Version: r.Version, Task: r.secrets.Redact(r.task), Verify: r.secrets.Redact(r.settings.Verify),
		Models: report.Models{Agent: r.models.agent.name, Classifier: r.models.classifier.name},
		Policy: policy, Sandbox: enforced, Withheld: r.secrets.Withheld(),
		Limits: report.Limits{ConsecutiveBlocks: r.settings.MaxConsecutiveBlocks, TotalBlocks: r.settings.MaxTotalBlocks},
	})
	r.warnEarly(report.Sandbox, r.checkout.Repairs())
	for _, warning := range r.early {
		r.warn(warning.Kind, warning.Reason)
	}
	for _, lowered := range r.settings.Lowered {
		r.notice(lowered)
	}
	r.warnOfStdin()
	return ended(r.ctx)
}

// warnOfStdin is called at both ends of a run, since a slow writer has sent nothing at the start.
func (r *run) warnOfStdin() {
	if !r.readStdin && !r.stdinWarned && stdinHasData() {
		r.stdinWarned = true
		r.warn(report.SettingIgnored, `data waiting on stdin is not read; pass it with "--context -" or "--prompt-file -"`)
	}
}

func (p *project) redactAll(texts []string) []string {
	redacted := make([]string, len(texts))
	for i, text := range texts {
		redacted[i] = p.secrets.Redact(text)
	}
	return redacted
}
