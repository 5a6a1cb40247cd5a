package safety

import (
	"slices"
	"strings"
	"sync"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// tool says which uses of some programs are routine. All fields are lists for shell.In.
type tool struct {
	programs string
	// verbs are the routine subcommands, with "-" for none and "a/b" for b under a. Empty means any.
	verbs string
	// never are the words that make a use not routine, wherever they stand.
	never string
	// tasks are the subcommands whose operands name the project's tasks; "*" is all.
	tasks string
	// installs are the subcommands that fetch packages, which must come from the configured registry.
	installs string

	ruleID string
}

// toolOptions take a value in most tools that have them.
const toolOptions = "-C --cwd --dir --directory --prefix --project --filter -F --workspace --manifest-path --python --color --loglevel -w"

// plainOptions take none.
const plainOptions = "-q -s -v -r -y --silent --quiet --verbose --offline --locked --frozen* --no-* --recursive --workspaces --if-present --isolated " +
	"--disable-pip-version-check --parallel --stream --bun"

// sourceOptions make a package manager trust another source, or install for the whole machine.
const sourceOptions = "-g --global --location --registry --userconfig --*index-url --index --default-index --find-links --trusted-host --git " +
	"--source --add-source --repository --channel --strict-ssl --insecure --allow-insecure-host --proxy --config --script-shell " +
	"--github --system --unsafe-perm"

// uploadOptions make a build or a test run publish its results.
const uploadOptions = "--scan --pastebin --upload --publish"

var toolsByProgram = sync.OnceValue(func() map[string]*tool {
	byProgram := make(map[string]*tool, 512)
	for _, chain := range toolchains() {
		for i := range chain.tools {
			chain.tools[i].ruleID = chain.id
			for program := range strings.FieldsSeq(chain.tools[i].programs) {
				byProgram[program] = &chain.tools[i]
			}
		}
	}
	return byProgram
})

func toolchainRules() ruleFamily {
	family := ruleFamily{Title: "Toolchains"}
	for _, chain := range toolchains() {
		family.Rules = append(family.Rules, rule{
			ID: chain.id, Why: "it builds, tests, checks or installs for " + chain.title + ", confined", Kinds: call.KindRun, Hits: chain.hits, Misses: chain.misses,
			Match: func(s *step) bool {
				t := s.toolchain()
				return t != nil && t.ruleID == chain.id && t.isRoutine(s)
			},
		})
	}
	return family
}

// toolchain returns the tool that the command runs, or nil.
func (s *step) toolchain() *tool {
	if s.FullyModelled {
		return nil
	}
	return toolsByProgram()[s.Name]
}

// verb returns the subcommand, and that joined with the next operand.
func verb(args shell.Args) (first, both string) {
	if strings.HasPrefix(args.At(0).Text, "+") { // cargo +nightly
		args = args[1:]
	}
	o := args.ParseLeading(toolOptions)
	switch {
	case len(o.Operands) == 0:
		return "-", "-"
	case !o.HasOnly(toolOptions + " " + plainOptions): // what looks like the subcommand may be an option's value
		return "?", "?"
	}
	return o.Operands[0].Text, o.Operands[0].Text + "/" + o.Operands[1:].Parse(toolOptions).Operands.At(0).Text
}

func (t *tool) runsTasks(s *step) bool {
	first, _ := verb(s.Args)
	return shell.In(t.tasks, first) && !shell.In(t.installs, first)
}

func (t *tool) isRoutine(s *step) bool {
	first, both := verb(s.Args)
	if s.Args.MayHideOption() || s.Args.Has(t.never) || s.Args.Has(uploadOptions) || t.verbs != "" && !shell.In(t.verbs, first) && !shell.In(t.verbs, both) {
		return false
	}
	if t.runsTasks(s) && s.Stdin.Text != "" && s.Args.Has("- /dev/stdin") {
		return false
	}
	if s.Name == "go" && shell.In("run install", first) {
		return !slices.ContainsFunc(s.Args, func(w shell.Word) bool { return strings.Contains(w.Text, "@") && strings.Contains(w.Text, "/") })
	}
	if t.installs == "" || first != "?" && !shell.In(t.installs, first) && !shell.In(t.installs, both) {
		return true
	}
	// Package managers take the start of a long option for the whole.
	o := s.Args.Parse("")
	return !s.Args.Has(sourceOptions) && !o.HasAbbreviated("-g --global --registry --index-url --extra-index-url --find-links --trusted-host") &&
		!slices.ContainsFunc(s.Args, func(w shell.Word) bool { return s.isForeignPackage(w) }) && !s.readsOwnManifest()
}

// isForeignPackage reports whether an operand is fetched from somewhere other than the registry.
func (s *step) isForeignPackage(w shell.Word) bool {
	if shell.In("npm pnpm yarn bun", s.Name) && strings.Contains(w.Text, "/") && !shell.In("@* .* /* -* packages/* apps/*", w.Text) {
		return isMissing(s.Dir + "/" + w.Text) // owner/repository
	}
	return w.Dynamic || strings.Contains(w.Text, "://") || strings.Contains(w.Text, "github:") || strings.Contains(w.Text, "@npm:") ||
		shell.In("git+* git@* gitlab:* bitbucket:* gist:* /dev/*", w.Text) || shell.In("*.whl *.tgz *.tar.gz *.gem", w.Text) && !shell.In("dist/* ./dist/*", w.Text)
}

// readsOwnManifest reports whether the line writes a list of packages and then installs from it.
func (s *step) readsOwnManifest() bool {
	return slices.ContainsFunc(s.Effects, func(e shell.Effect) bool {
		return e.Kind == shell.Read && e.WrittenEarlier && strings.Contains(s.command, "://")
	})
}
