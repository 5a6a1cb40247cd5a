package report

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/ci"
	"github.com/qcr-ci/qcr-ci/safety/clip"
)

// platform is what a CI system adds to the console.
type platform interface {
	// fold returns the markers that collapse the lines between them under a title that has been through EscapeForLog.
	fold(title string) (opening, closing string)
}

type gitLab struct{ sections int }

func (g *gitLab) fold(title string) (opening, closing string) {
	g.sections++
	section := fmt.Sprintf("%d:qcr_ci_%d", time.Now().Unix(), g.sections)
	return "\x1b[0Ksection_start:" + section + "[collapsed=true]\r\x1b[0K" + title,
		"\x1b[0Ksection_end:" + section + "\r\x1b[0K"
}

const (
	maxAnnotations = 10        // of each level in a step
	maxOutput      = 256 << 10 // a job's outputs share 1 MB, counted in UTF-16
)

// gitHub holds the runner's files, opened before any command could replace them. A nil file was not offered.
type gitHub struct {
	log              io.Writer
	outputs, summary *os.File
}

// openGitHub returns nil outside GitHub Actions.
func openGitHub(options Options) (*gitHub, error) {
	job := options.job()
	if !job.OnGitHub() {
		return nil, nil
	}
	var failure error
	open := func(offered ci.StepFile) *os.File {
		if offered.Path == "" {
			return nil
		}
		file, err := os.OpenFile(offered.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|unix.O_NONBLOCK, 0o666)
		if err != nil {
			failure = fmt.Errorf("cannot write to %s: %w; make it writable, or unset the variable",
				offered.Variable, err)
		}
		return file
	}
	g := &gitHub{log: options.Stderr, outputs: open(job.OutputFile()), summary: open(job.SummaryFile())}
	return g, failure
}

func (g *gitHub) fold(title string) (opening, closing string) {
	return "::group::" + escapeCommandData(title), "::endgroup::"
}

// escapeCommandData escapes a line from EscapeForLog for a workflow command, in which the runner
// decodes %0A and the like.
func escapeCommandData(line string) string { return strings.ReplaceAll(line, "%", "%25") }

// annotate takes a title of ours, which has neither colon nor comma, and untrusted text.
func (g *gitHub) annotate(level, title, text string) {
	data := escapeCommandData(EscapeForLog(OneLine(text, lineLimit)))
	fmt.Fprintf(g.log, "::%s title=qcr-ci %s::%s\n", level, title, data)
}

func (g *gitHub) annotateRun(r runReport) {
	if r.result.Status != Done {
		g.annotate("error", cmp.Or(string(r.result.Status), "could not start"), r.result.Reason)
	}
	left := maxAnnotations
	warn := func(title, text string) {
		if left--; left >= 0 {
			g.annotate("warning", title, text)
		}
	}
	for _, finding := range r.result.TestsWeakened {
		warn("saw a test weakened", finding)
	}
	for _, d := range r.denials {
		warn("denied a call", fmt.Sprintf("%s %s: %s (%s)",
			d.toolLabel, OneLine(d.subject, 160), d.reason, d.stageAndRule))
	}
	for _, warning := range r.warnings {
		warn("warning", string(warning.Kind)+": "+warning.Reason)
	}
}

// publish sets the step's outputs and summary. Dir is the out folder, or empty if there is none.
func (g *gitHub) publish(r runReport, dir string) error {
	var outputs, summary strings.Builder
	delimiter := "qcr_" + rand.Text()
	set := func(name, value string) {
		if strings.ContainsAny(value, "\r\n") || strings.Contains(value, "<<") {
			fmt.Fprintf(&outputs, "%s<<%s\n%s\n%s\n", name, delimiter, value, delimiter)
		} else {
			fmt.Fprintf(&outputs, "%s=%s\n", name, value)
		}
	}
	set("status", string(r.result.Status))
	set("exit_code", strconv.Itoa(r.result.ExitCode))
	set("changed", strconv.FormatBool(len(r.patch) > 0))
	set("base_sha", r.result.BaseSHA)
	if dir != "" {
		set("patch", filepath.Join(dir, patchFile))
		set("audit_log", filepath.Join(dir, auditFile))
		set("audit_head", r.result.AuditHead)
		_ = r.writeSummary(&summary) // a Builder cannot fail
	} else {
		reason := codeBlock(clip.ForReader(r.result.Reason, textLimit))
		fmt.Fprintf(&summary, "## qcr-ci could not start\n\n%s\n", reason)
	}
	set("result", escapeControls(clip.ForReader(escapeAnswer(r.result.Answer, true), maxOutput)))
	return cmp.Or(appendTo(g.outputs, outputs.String()), appendTo(g.summary, summary.String()))
}

func appendTo(file *os.File, text string) (err error) {
	if file != nil {
		_, err = file.WriteString(text)
	}
	return err
}

func (g *gitHub) close() {
	if g != nil {
		g.outputs.Close()
		g.summary.Close()
	}
}
