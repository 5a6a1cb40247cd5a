package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-isatty"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/spell"
)

const (
	heartbeat = 12 * time.Second
	// A CI log shows maxFoldedBytes of each output, until it has maxLogBytes in all: GitLab stops a log at 4 MiB.
	maxFoldedBytes = 4 << 10
	maxLogBytes    = 1 << 20
)

// console writes progress for people. No line starts with untrusted text. Failed writes are ignored,
// since they are no reason to stop a run.
type console struct {
	mu       sync.Mutex
	out      io.Writer
	platform platform // nil outside CI
	began    time.Time
	verify   string // the command
	lastCall string // the ID of the call whose decision was the last thing printed
	written  int
	coloured bool
}

func newConsole(options Options) *console {
	c := &console{out: options.Stderr, began: time.Now()}
	wantsColour := !options.job().InCI() && options.getenv("NO_COLOR") == "" && options.getenv("TERM") != "dumb"
	if file, ok := c.out.(*os.File); ok && wantsColour {
		c.coloured = isatty.IsTerminal(file.Fd())
	}
	return c
}

// colour is the terminal's code for a label.
func colour(label string) string {
	switch label {
	case string(call.Allow), string(Done):
		return "32"
	case string(call.Escalate), "warning":
		return "33"
	case "verify":
		return "34"
	case "", "start", "note", "agent", "subagent":
		return "2"
	}
	return "1;31" // a denial, or a bad ending
}

// format lays out one line: the time since the start, a label and untrusted text.
func (c *console) format(label, text string) string {
	tag := fmt.Sprintf("%-8s", EscapeForLog(label))
	if c.coloured {
		tag = "\x1b[" + colour(label) + "m" + tag + "\x1b[0m"
	}
	return fmt.Sprintf("%6.1fs %s %s", time.Since(c.began).Seconds(), tag, EscapeForLog(OneLine(text, 1200)))
}

func (c *console) printLine(label, text string) {
	n, _ := fmt.Fprintln(c.out, c.format(label, text))
	c.written, c.lastCall = c.written+n, ""
}

func (c *console) show(event Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e := event.(type) {
	case Start:
		c.verify = OneLine(e.Verify, 160)
		c.printLine("start", fmt.Sprintf("qcr-ci %s, agent %s, classifier %s",
			e.Version, e.Models.Agent, e.Models.Classifier))
	case Decision:
		c.printLine(string(e.Verdict), fmt.Sprintf("%s %s (%s, %s)",
			e.toolLabel(), OneLine(e.subject(), 160), e.stageAndRule(), formatDuration(e.Ms)))
		if e.Verdict == call.Deny {
			c.printLine("", e.shortReason())
		}
		c.lastCall = e.Call
	case Outcome:
		c.showOutcome(e)
	case Warning:
		c.printLine("warning", string(e.Kind)+": "+e.Reason)
	case Reply:
		if e.fromAgent() && strings.TrimSpace(e.Text) != "" {
			c.printLine(e.Purpose, OneLine(e.Text, 240))
		}
	case Notice:
		c.printLine("note", e.Text)
	}
}

func (c *console) showOutcome(o Outcome) {
	label, text := "", o.describe()
	if o.Tool == call.Verify {
		label, text = "verify", c.verify+": "+text
	} else if o.Call != c.lastCall {
		text = o.Tool + ": " + text
	}
	switch {
	case c.platform != nil && o.Output != "" && c.written <= maxLogBytes:
		opening, closing := c.platform.fold(c.format(label, text))
		n, _ := fmt.Fprintf(c.out, "%s\n%s\n%s\n", opening, quoteOutput(o.Output), closing)
		c.written, c.lastCall = c.written+n, ""
	case o.isCommand():
		c.printLine(label, text)
	case o.ExitCode != 0:
		c.printLine(label, text+": "+OneLine(o.Output, 240))
	}
}

// quoteOutput prefixes each line of a tool's output, so that none can be taken for our own.
func quoteOutput(output string) string {
	text := strings.TrimRight(EscapeForLog(clip.ForReader(output, maxFoldedBytes)), "\r\n")
	return "  | " + strings.ReplaceAll(text, "\n", "\n  | ")
}

func (c *console) showResult(run runReport, dir string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := run.result
	if output := run.verifyFailure(); output != "" && r.Status == Failed {
		c.printLine("verify", "its last output:")
		fmt.Fprintln(c.out, quoteOutput(output))
	}
	c.printLine(string(r.Status), fmt.Sprintf("%s (exit %d)", r.Reason, r.ExitCode))
	totals := fmt.Sprintf("%s; %s; %s changed; tokens %s", spell.Count(r.Turns, "turn"), r.Decisions.describe(),
		spell.Count(len(r.FilesChanged), "file"), r.totalUsage().describe())
	if r.Cost != nil {
		totals += "; " + formatCost(r.Cost)
	}
	c.printLine("", totals)
	c.printLine("", "outputs in "+dir)
	c.printLine("", "audit head "+r.AuditHead)
}

// busy says at every heartbeat what the run is waiting for, until done is called.
func (c *console) busy(what string) (done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	since := time.Now()
	var timer *time.Timer
	timer = time.AfterFunc(heartbeat, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if timer != nil {
			waited := time.Since(since).Round(time.Second)
			c.printLine("", fmt.Sprintf("still waiting for %s (%s)", OneLine(what, 160), waited))
			timer.Reset(heartbeat)
		}
	})
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		timer.Stop()
		timer = nil
	})
}
