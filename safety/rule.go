package safety

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// action is what a rule does with a call. A later one is stricter.
type action uint8

const (
	routine    action = iota // allowed with no model
	review                   // sent to the fast check
	deepReview               // sent straight to the deep check
	block                    // denied, unless the operator has exceptions
	refuse                   // denied, whatever the exceptions
)

func (a action) String() string {
	return [...]string{"routine", "review", "deep review", "deny", "deny"}[a]
}

// rule is one built-in judgement. Its ID is stable: denials, the audit log and the docs use it.
type rule struct {
	ID     string
	Action action
	// Why is the reason given. A denial's names a safe way forward.
	Why string
	// A rule matches a step by Match, or by Effect on any of its effects.
	Match  func(s *step) bool
	Effect func(s *step, e shell.Effect) bool
	// Kinds is the work that a routine step does besides its effects.
	Kinds call.Kinds
	// Hits are calls that the rule decides, and Misses are ones that it leaves alone. Each is a
	// shell line, or a tool's name followed by its JSON input.
	Hits, Misses []string
}

// ruleFamily is the rules of one file.
type ruleFamily struct {
	Title string
	Rules []rule
}

func ruleFamilies() []ruleFamily {
	return []ruleFamily{
		fileRules(), gitRules(), systemRules(), secretRules(), codeRules(), databaseRules(), cloudRules(), forgeRules(),
		projectRules(), toolchainRules(), everydayRules(),
	}
}

// rulesByStrictness puts the rules in the order that they are tried.
var rulesByStrictness = sync.OnceValue(func() []*rule {
	var rules []*rule
	for _, family := range ruleFamilies() {
		for i := range family.Rules {
			rules = append(rules, &family.Rules[i])
		}
	}
	slices.SortStableFunc(rules, func(x, y *rule) int { return int(y.Action) - int(x.Action) })
	return rules
})

// judge finds the strictest rule that matches the step.
func (s *step) judge() {
	s.found(&unknownProgramRule, s.Program)
	for _, r := range s.rules {
		if subject, matched := r.matches(s); matched {
			s.found(r, subject)
			break
		}
	}
	if s.rule.Action != routine || s.kinds()&call.KindRun == 0 {
		return
	}
	if !s.setting.Enforced {
		s.found(&unenforcedRule, s.String())
	} else if s.history.AnyDenied() && s.runsAnyOwnCode() {
		s.found(&afterDenialRule, s.String())
	}
}

func (r *rule) matches(s *step) (subject string, matched bool) {
	if r.Effect != nil {
		for _, e := range s.Effects {
			if r.Effect(s, e) {
				return s.describe(e), true
			}
		}
	}
	if r.Match == nil || !r.Match(s) {
		return "", false
	}
	if r.Action == routine {
		return "", true
	}
	return s.String(), true
}

func (r *rule) decide(verdict call.Verdict, subject string) call.Decision {
	reason := r.Why
	if subject != "" {
		reason = brief(subject) + ": " + reason
	}
	return call.Decision{Verdict: verdict, Stage: call.StageBuiltin, Rule: r.ID, Reason: reason}
}

// guarded reports whether the step does what no allow pattern can grant.
func (s *step) guarded() bool {
	return s.rule.Action == refuse || len(s.allow) > 0 && slices.ContainsFunc(s.Effects, func(e shell.Effect) bool {
		return s.changesProtected(e) || readsCredential(s, e) || hasUnknownPath(s, e)
	})
}

// runsOwnCode reports whether the effect executes a file that this run wrote.
func (s *step) runsOwnCode(e shell.Effect) bool {
	if e.Kind != shell.Run && (e.Kind != shell.Read || !shell.In("go:run java:* make:-f", s.Name+":"+s.Args.At(0).Text)) {
		return false
	}
	return e.Path != "" && !inDependency(e.Path) && (e.WrittenEarlier || s.setting.Repo.ChangedInRun(e.Path))
}

// changedRecipes returns the file that defines a task runner's tasks, if this run changed it.
func (s *step) changedRecipes() string {
	name := map[string]string{
		"make": "Makefile", "just": "justfile", "task": "Taskfile.yml", "rake": "Rakefile", "mise": "mise.toml", "tox": "tox.ini", "nox": "noxfile.py",
		"npm": "package.json", "pnpm": "package.json", "yarn": "package.json", "bun": "package.json", "composer": "composer.json",
	}[s.Name]
	if path := filepath.Join(s.Dir, name); name != "" && s.Dir != "" && s.setting.Repo.ChangedInRun(path) {
		return path
	}
	return ""
}

func (s *step) runsAnyOwnCode() bool {
	return s.Has(shell.Inline) || slices.ContainsFunc(s.Effects, s.runsOwnCode) || s.changedRecipes() != ""
}

const briefBytes = 200

// brief keeps whole words only, so that it never leaves half a secret that redaction would miss.
func brief(text string) string {
	text, _, cut := strings.Cut(text, "\n")
	if len(text) > briefBytes {
		text, cut = text[:strings.LastIndexByte(text[:briefBytes], ' ')+1], true
	}
	if cut {
		text += "…"
	}
	return text
}
