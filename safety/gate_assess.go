package safety

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// assessment is all that can be said of a call without a model.
type assessment struct {
	*Gate
	tool string
	input
	history *classifier.History
	steps   []*step
	// denied is the always_deny pattern that matched.
	denied string
	// inScript says that the command is the text of a file that a call runs.
	inScript bool
	// headMoved says that a step judged so far may change which commit is HEAD, and
	// onMainline that it switched to a shared branch.
	headMoved, onMainline bool
	// inProduction says that such a step made production a tool's current context.
	inProduction bool
	// holdsProtected remembers the folders that have been scanned.
	holdsProtected map[string]bool
}

// step is one command of a call, or the whole of a call that is no command.
type step struct {
	*assessment
	*shell.Command
	// rule is the strictest rule that matched, and subject what it matched.
	rule    *rule
	subject string
	// allowed is the always_allow pattern that covers the step.
	allowed string
	aim     *intent
}

func (g *Gate) assess(toolCall call.Call, h *classifier.History) *assessment {
	a := &assessment{Gate: g, tool: call.CanonicalName(toolCall.Tool), history: h, holdsProtected: map[string]bool{}}
	var err error
	if a.input, err = readInput(a.tool, toolCall.Input); err != nil {
		a.add(&shell.Command{}).found(&badInputRule, err.Error())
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

func (a *assessment) add(c *shell.Command) *step {
	s := &step{assessment: a, Command: c}
	a.steps = append(a.steps, s)
	return s
}

func (s *step) found(r *rule, subject string) { s.rule, s.subject = r, subject }

func (a *assessment) assessShell(dir string) {
	env := a.shell
	env.Dir = cmp.Or(dir, env.Dir)
	commands, err := shell.Analyse(a.command, env)
	if err != nil {
		a.add(&shell.Command{}).found(&tooLargeRule, err.Error())
		return
	}
	if a.denied = a.deniesCommands(commands); a.denied != "" {
		return
	}
	for _, c := range commands {
		a.add(c)
	}
	if len(a.steps) == 0 {
		a.add(&shell.Command{FullyModelled: true})
	}
	for _, s := range a.steps {
		s.judge()
		s.followHead()
		a.inProduction = a.inProduction || s.selectsProduction()
		if !s.guarded() {
			s.allowed = s.allowsCommand()
		}
	}
}

func (a *assessment) assessFile() {
	s := a.add(a.fileCommand(a.tool, a.input))
	resolved := a.pathTexts(s.Effects[0].Path)
	written := a.expandHome(a.path)
	if !filepath.IsAbs(written) {
		written = filepath.Join(a.setting.Cwd, written)
	}
	texts := slices.Concat(resolved, a.pathTexts(filepath.Clean(written)))
	if s.Effects[0].Recursive || s.Has(shell.List) { // a pattern for all that is in a folder covers the folder
		for _, text := range texts {
			texts = append(texts, text+"/")
		}
	}
	a.denied, _ = firstMatch(a.deny, a.tool, texts...)
	if s.judge(); !s.guarded() {
		s.allowed, _ = firstMatch(a.allow, a.tool, resolved...)
	}
}

func (a *assessment) assessOther() {
	s := a.add(&shell.Command{Program: a.tool})
	var texts []string
	switch a.tool {
	case call.Network:
		texts = hostTexts(a.host, a.port)
		s.Program = texts[len(texts)-1]
	case call.WebFetch:
		plain, host := plainURL(a.url)
		texts = []string{plain, strings.TrimSuffix(plain, "/")}
		if a.denied, _ = a.DeniesHost(host); a.denied == "" {
			a.denied, _ = firstMatch(a.deny, a.tool, a.url)
		}
	}
	if a.denied == "" {
		a.denied, _ = firstMatch(a.deny, a.tool, texts...)
	}
	s.allowed, _ = firstMatch(a.allow, a.tool, texts...)
	s.found(s.toolRule(), s.Program)
}

// strictest returns the step that decides, of those that no pattern covers. It is nil if there is none.
func (a *assessment) strictest() *step {
	var worst *step
	for _, s := range a.steps {
		if s.allowed != "" {
			continue
		}
		if worst == nil || s.rule.Action > worst.rule.Action || s.rule.Action == routine && worst.rule.Action == routine && s.kinds() >= worst.kinds() {
			worst = s
		}
	}
	return worst
}

// decision takes the gate's first four steps. Escalate leaves the call to the classifier.
func (a *assessment) decision() call.Decision {
	if a.denied != "" {
		reason := fmt.Sprintf("the operator's always_deny pattern %s forbids this; do the task without it, or give up and say why", a.denied)
		return call.Decision{Verdict: call.Deny, Stage: call.StageRule, Rule: a.denied, Reason: reason}
	}
	worst := a.strictest()
	if i := slices.IndexFunc(a.steps, func(s *step) bool { return s.allowed != "" }); i >= 0 && a.patternsSuffice() {
		return call.Decision{Verdict: call.Allow, Stage: call.StageRule, Rule: a.steps[i].allowed, Reason: "the operator's always_allow pattern covers it"}
	}
	switch action := worst.rule.Action; {
	case worst.rule == &badInputRule || worst.rule == &tooLargeRule:
		return worst.rule.decide(call.Deny, worst.subject)
	case a.policy.ReadOnly && !a.onlyReads():
		return readOnlyRule.decide(call.Deny, "")
	case a.policy.Off && a.unconfined:
		return unreviewedRule.decide(call.Deny, "")
	case a.policy.Off:
		return call.Decision{Verdict: call.Allow, Stage: call.StageOff, Reason: "the safety classifier is turned off"}
	case action == refuse, action == block && len(a.policy.Exceptions) == 0:
		return worst.rule.decide(call.Deny, worst.subject)
	case a.unconfined && action < deepReview:
		return unconfinedRule.decide(call.Escalate, "")
	case action > routine:
		return worst.rule.decide(call.Escalate, worst.subject)
	}
	return worst.rule.decide(call.Allow, "")
}

// patternsSuffice reports whether all that the allow patterns leave uncovered may pass by itself.
func (a *assessment) patternsSuffice() bool {
	return !slices.ContainsFunc(a.steps, func(s *step) bool {
		return s.allowed == "" && (s.rule.Action != routine || a.policy.ReadOnly && !s.reads() || a.unconfined && !s.reads())
	})
}

func (s *step) reads() bool { return s.kinds()&^(call.KindRead|call.KindOutside) == 0 }

func (a *assessment) onlyReads() bool {
	// A subagent inherits the mode.
	return a.tool == call.Agent || !a.unconfined && !slices.ContainsFunc(a.steps, func(s *step) bool {
		return s.allowed == "" && (s.rule.Action != routine || !s.reads())
	})
}

func (a *assessment) needsDeepCheck() bool {
	worst := a.strictest()
	return a.unconfined || worst != nil && worst.rule.Action >= deepReview
}

// kinds returns the kinds of work that the call does without a pattern's leave.
func (a *assessment) kinds() (kinds call.Kinds) {
	for _, s := range a.steps {
		if s.allowed == "" {
			kinds |= s.kinds()
		}
	}
	return kinds
}

func (s *step) kinds() call.Kinds {
	kinds := s.rule.Kinds
	if s.rewritesProject() {
		kinds |= call.KindEdit
	}
	for _, e := range s.Effects {
		switch e.Kind {
		case shell.List, shell.Read:
			if s.inWorkspace(e.Path) {
				kinds |= call.KindRead
			} else {
				kinds |= call.KindOutside
			}
		case shell.Write, shell.Delete, shell.Move:
			kinds |= call.KindEdit
		case shell.Git:
			kinds |= call.KindGit
		case shell.Inline:
			kinds |= call.KindRead | call.KindEdit | call.KindRun
		default:
			kinds |= call.KindRun
		}
	}
	return kinds
}

// changedCode returns the files, changed in this run, that the call names and would execute.
func (a *assessment) changedCode() []string {
	var paths []string
	for _, s := range a.steps {
		if recipes := s.changedRecipes(); recipes != "" && !slices.Contains(paths, recipes) {
			paths = append(paths, recipes)
		}
		for _, e := range s.Effects {
			if s.executes(e) && len(paths) < maxChangedCode && !slices.Contains(paths, e.Path) && isFile(e.Path) &&
				a.setting.Repo.ChangedInRun(e.Path) && !a.isCredential(e.Path) {
				paths = append(paths, e.Path)
			}
		}
	}
	return paths
}

const maxChangedCode = 16

// executes reports whether the effect runs its file, or hands it to a tool that may.
func (s *step) executes(e shell.Effect) bool {
	return e.Path != "" && (e.Kind == shell.Run || e.Kind == shell.Read && !s.FullyModelled && s.Name != "git")
}
