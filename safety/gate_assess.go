package safety

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// assessment is what the patterns and the built-in rules make of one call, before any model is asked.
type assessment struct {
	*Gate
	tool string
	input
	history    *classifier.History
	operations []*operation
	// deniedBy is the always_deny pattern that matched, if any.
	deniedBy string
	// inScript says that the command is the text of a file that a call runs.
	inScript bool
	// headMoved says that an earlier operation may change which commit is HEAD, and
	// onSharedBranch that one switched to a branch such as main.
	headMoved, onSharedBranch bool
	// inProduction says that an earlier operation made production a tool's current context.
	inProduction bool
	// holdsProtected caches, for each folder scanned so far, whether a protected path lies beneath it.
	holdsProtected map[string]bool
}

// operation is what a rule judges: one command of a shell line, or the whole of a call to any other tool.
type operation struct {
	*assessment
	*shell.Command
	// rule is the strictest rule that matched, and subject what it matched.
	rule    *rule
	subject string
	// allowedBy is the always_allow pattern that covers the operation, if any.
	allowedBy    string
	cachedIntent *intent
}

func (g *Gate) assess(toolCall call.Call, h *classifier.History) *assessment {
	a := &assessment{Gate: g, tool: call.CanonicalName(toolCall.Tool), history: h, holdsProtected: map[string]bool{}}
	var err error
	if a.input, err = readInput(a.tool, toolCall.Input); err != nil {
		a.add(&shell.Command{}).setRule(&badInputRule, err.Error())
		return a
	}
	switch nature := call.NatureOf(a.tool); {
	case nature == call.RunsCommand:
		a.assessShell(g.setting.Cwd)
	case nature.Reads(), nature.Edits():
		a.assessFile()
	default:
		a.assessOther()
	}
	return a
}

func (a *assessment) add(c *shell.Command) *operation {
	op := &operation{assessment: a, Command: c}
	a.operations = append(a.operations, op)
	return op
}

func (op *operation) setRule(r *rule, subject string) { op.rule, op.subject = r, subject }

func (a *assessment) assessShell(dir string) {
	env := a.shell
	env.Dir = cmp.Or(dir, env.Dir)
	commands, err := shell.Analyse(a.command, env)
	if err != nil {
		a.add(&shell.Command{}).setRule(&tooLargeRule, err.Error())
		return
	}
	if a.deniedBy = a.denyPattern(commands); a.deniedBy != "" {
		return
	}
	for _, c := range commands {
		a.add(c)
	}
	if len(a.operations) == 0 {
		a.add(&shell.Command{FullyModelled: true})
	}
	for _, op := range a.operations {
		op.matchRules()
		op.trackHead()
		a.inProduction = a.inProduction || op.selectsProduction()
		if !op.ignoresAllowPatterns() {
			op.allowedBy = op.allowPattern()
		}
	}
}

func (a *assessment) assessFile() {
	op := a.add(a.fileCommand(a.tool, a.input))
	resolved := a.pathTexts(op.Effects[0].Path)
	written := a.expandHome(a.path)
	if !filepath.IsAbs(written) {
		written = filepath.Join(a.setting.Cwd, written)
	}
	texts := slices.Concat(resolved, a.pathTexts(filepath.Clean(written)))
	if op.Effects[0].Recursive || op.Has(shell.List) { // a pattern for all that is in a folder covers the folder
		for _, text := range texts {
			texts = append(texts, text+"/")
		}
	}
	a.deniedBy, _ = firstMatch(a.deny, a.tool, texts...)
	op.matchRules()
	if !op.ignoresAllowPatterns() {
		op.allowedBy, _ = firstMatch(a.allow, a.tool, resolved...)
	}
}

func (a *assessment) assessOther() {
	op := a.add(&shell.Command{Program: a.tool})
	var texts []string
	switch a.tool {
	case call.Network:
		texts = hostTexts(a.host, a.port)
		op.Program = texts[len(texts)-1]
	case call.WebFetch:
		canonical, host := canonicalURL(a.url)
		texts = []string{canonical, strings.TrimSuffix(canonical, "/")}
		if a.deniedBy, _ = a.DeniesHost(host); a.deniedBy == "" {
			a.deniedBy, _ = firstMatch(a.deny, a.tool, a.url)
		}
	}
	if a.deniedBy == "" {
		a.deniedBy, _ = firstMatch(a.deny, a.tool, texts...)
	}
	op.allowedBy, _ = firstMatch(a.allow, a.tool, texts...)
	op.setRule(op.toolRule(), op.Program)
}

// hasUnknownEffects reports whether the program may do more to files than its effects say. Git is
// not fully modelled, but what it does to files is known.
func (op *operation) hasUnknownEffects() bool { return !op.FullyModelled && op.Name != "git" }
