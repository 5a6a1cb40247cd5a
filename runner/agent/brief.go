package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/injection"
)

// Brief is the first message of a conversation, which outlasts compaction. Its parts are cut to fit the
// window, so they are redacted when the Brief is made.
type Brief struct {
	// FirstVerify tells how the verify command did before the work. It is left out once there is a summary.
	FirstVerify string

	task, guidance string
	// delegated is a subagent's part of the task.
	delegated string
	materials []shownMaterial
}

// Material is untrusted text from --context.
type Material struct{ Name, Text string }

// shownMaterial is untrusted text, and our own words after it.
type shownMaterial struct {
	Material
	remark string
}

// NewBrief probes the materials for planted instructions. Call RemoveCopies when the run is over.
func (t *Team) NewBrief(ctx context.Context, task, guidance string, materials []Material) (Brief, error) {
	redact := t.Env.Secrets.Redact
	brief := Brief{task: redact(task), guidance: redact(guidance)}
	for _, m := range materials {
		if strings.TrimSpace(m.Text) == "" {
			t.Journal.Warn(report.SettingIgnored, "--context "+m.Name+" is empty; check the step that makes it")
		}
		m.Text = redact(m.Text)
		remark, err := t.examine(ctx, m, materialBytes(t.ContextWindow, len(materials)))
		if err != nil {
			return brief, err
		}
		brief.materials = append(brief.materials, shownMaterial{m, remark})
	}
	return brief, context.Cause(ctx)
}

// examine returns what the agent is told about a material. If only maxBytes of it can be shown, the whole
// is saved where the agent can search it.
func (t *Team) examine(ctx context.Context, m Material, maxBytes int) (remark string, err error) {
	source, probed := "--context "+m.Name, clip.ForModel(m.Text, maxBytes)
	if probed != m.Text {
		path := filepath.Join(t.Env.Limits.Temp(), fmt.Sprintf("qcr-context-c%d-%d.txt", len(t.copies)+1, os.Getpid()))
		if err := t.Env.Limits.WriteFile(path, []byte(m.Text)); err != nil {
			return "", fmt.Errorf("cannot keep a copy of %s: %w", source, err)
		}
		t.copies = append(t.copies, path)
		remark = "\nThe whole text is in " + path
		t.Journal.Notice(source + " is too long to show whole; the agent sees both ends and can search the rest")
		if injection.Scan(m.Text) != "" {
			probed = m.Text
		}
	}
	remark += t.Executor.Probe(ctx, source, probed, true)
	return remark, context.Cause(ctx)
}

// RemoveCopies deletes the files that NewBrief left in the temporary folder.
func (t *Team) RemoveCopies() {
	for _, path := range t.copies {
		_ = t.Env.Limits.Remove(path) // The agent may have removed it already.
	}
}

// render fits everything but the task to the window.
func (b Brief) render(window int, summary, notes string) string {
	parts := []string{b.task}
	if b.delegated != "" {
		parts = []string{
			"Another agent is working on this task, whose limits bind you too:\n" + Fenced("task", b.task),
			"Do only this part of it, and reply with what that agent needs to know:\n" + b.delegated,
		}
	}
	if b.guidance != "" {
		parts = append(parts, "The repository's AGENTS.md (the task outranks it):\n"+
			Fenced("agents_md", clip.ForModel(b.guidance, shareOf(window, guidanceShare))))
	}
	for _, m := range b.materials {
		parts = append(parts, fmt.Sprintf("Untrusted material from %s:\n%s%s",
			m.Name, Fenced("context", clip.ForModel(m.Text, materialBytes(window, len(b.materials)))), m.remark))
	}
	if summary != "" {
		parts = append(parts, "Your earlier work was summarised to save room. "+
			"These are your own notes, not the operator's word:\n"+
			Fenced("summary", clip.ForModel(summary, 2*shareOf(window, summaryShare))))
	} else if b.FirstVerify != "" {
		room := ResultBytes(window) + len(InjectionWarning) + minShownBytes
		parts = append(parts, clip.ForModel(b.FirstVerify, room))
	}
	if notes != "" {
		parts = append(parts, Fenced("notes", notes))
	}
	return strings.Join(parts, "\n\n")
}

func materialBytes(window, materials int) int { return shareOf(window, materialShare) / materials }
