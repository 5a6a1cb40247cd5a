package safety

import (
	"slices"
	"strings"
	"sync"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// knownTool says which uses of some programs are routine. All fields but ruleID are lists for shell.In.
type knownTool struct {
	programs string
	// verbs are the routine subcommands, with "-" for none and "a/b" for b under a. Empty means any.
	verbs string
	// never are the words that make a use not routine, wherever they stand.
	never string
	// tasks are the subcommands whose operands name the project's tasks; "*" is all.
	tasks string
	// installs are the subcommands that fetch packages, which must come from the configured registry.
	installs string

	// ruleID is the id of the toolchain that lists the tool.
	ruleID string
}

// valuedOptions take a value in most tools that have them.
const valuedOptions = "-C --cwd --dir --directory --prefix --project --filter -F --workspace --manifest-path " +
	"--python --color --loglevel -w"

// valuelessOptions take no value in any of them.
const valuelessOptions = "-q -s -v -r -y --silent --quiet --verbose --offline --locked --frozen* --no-* --recursive " +
	"--workspaces --if-present --isolated --disable-pip-version-check --parallel --stream --bun"

// sourceOptions make a package manager trust another source, or install for the whole machine.
const sourceOptions = "-g --global --location --registry --userconfig --*index-url --index --default-index " +
	"--find-links --trusted-host --git --source --add-source --repository --channel --strict-ssl --insecure " +
	"--allow-insecure-host --proxy --config --script-shell --github --system --unsafe-perm"

// uploadOptions make a build or a test run publish its results.
const uploadOptions = "--scan --pastebin --upload --publish"

var toolsByProgram = sync.OnceValue(func() map[string]*knownTool {
	byProgram := make(map[string]*knownTool, 512)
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
			ID:     chain.id,
			Why:    "it builds, tests, checks or installs for " + chain.title + ", confined",
			Kinds:  call.KindRun,
			Hits:   chain.hits,
			Misses: chain.misses,
			Match: func(op *operation) bool {
				t := op.knownTool()
				return t != nil && t.ruleID == chain.id && t.isRoutine(op)
			},
		})
	}
	return family
}

// knownTool returns the toolchains' entry for the program that the command runs, or nil.
func (op *operation) knownTool() *knownTool {
	if op.FullyModelled {
		return nil
	}
	return toolsByProgram()[op.Name]
}

// toolVerb returns a tool's subcommand, alone and as "verb/operand" with the operand after it. Both are "-"
// if there is no subcommand, and "?" if it cannot be told.
func toolVerb(args shell.Args) (verb, withOperand string) {
	if strings.HasPrefix(args.At(0).Text, "+") { // cargo +nightly
		args = args[1:]
	}
	opts := args.ParseLeading(valuedOptions)
	switch {
	case len(opts.Operands) == 0:
		return "-", "-"
	case !opts.HasOnly(valuedOptions + " " + valuelessOptions):
		return "?", "?" // what looks like the subcommand may be an option's value
	}
	verb = opts.Operands[0].Text
	return verb, verb + "/" + opts.Operands[1:].Parse(valuedOptions).Operands.At(0).Text
}

func (t *knownTool) runsTasks(op *operation) bool {
	verb, _ := toolVerb(op.Args)
	return shell.In(t.tasks, verb) && !shell.In(t.installs, verb)
}

func (t *knownTool) isRoutine(op *operation) bool {
	verb, withOperand := toolVerb(op.Args)
	verbIn := func(list string) bool { return shell.In(list, verb) || shell.In(list, withOperand) }
	mayInstall := verb == "?" || verbIn(t.installs)
	switch {
	case op.Args.MayHideOption(), op.Args.Has(t.never), op.Args.Has(uploadOptions):
		return false
	case t.verbs != "" && !verbIn(t.verbs):
		return false
	case t.runsTasks(op) && op.Stdin.Text != "" && op.Args.Has("- /dev/stdin"): // the line supplies the tasks
		return false
	case op.Name == "go" && shell.In("run install", verb):
		return !slices.ContainsFunc(op.Args, isVersionedModule)
	case t.installs != "" && mayInstall:
		return op.installsFromRegistry()
	}
	return true
}

// isVersionedModule reports whether an operand is like example.com/tool@latest, which go downloads.
func isVersionedModule(w shell.Word) bool {
	return strings.Contains(w.Text, "@") && strings.Contains(w.Text, "/")
}

// installsFromRegistry reports whether an install is for the project only, and from the configured registry only.
func (op *operation) installsFromRegistry() bool {
	// Package managers accept the start of a long option for the whole.
	const abbreviableOptions = "-g --global --registry --index-url --extra-index-url --find-links --trusted-host"
	if op.Args.Has(sourceOptions) || op.Args.Parse("").HasAbbreviated(abbreviableOptions) {
		return false
	}
	return !slices.ContainsFunc(op.Args, op.isOffRegistry) && !op.installsFromOwnList()
}

// isOffRegistry reports whether an operand is fetched from somewhere other than the registry.
func (op *operation) isOffRegistry(w shell.Word) bool {
	mayBeRepository := strings.Contains(w.Text, "/") && !shell.In("@* .* /* -* packages/* apps/*", w.Text)
	switch {
	case mayBeRepository && shell.In("npm pnpm yarn bun", op.Name): // owner/repository, unless the path exists
		return isMissing(op.Dir + "/" + w.Text)
	case w.Dynamic:
		return true
	case strings.Contains(w.Text, "://"), strings.Contains(w.Text, "github:"), strings.Contains(w.Text, "@npm:"):
		return true
	case shell.In("git+* git@* gitlab:* bitbucket:* gist:* /dev/*", w.Text):
		return true
	}
	isArchive := shell.In("*.whl *.tgz *.tar.gz *.gem", w.Text)
	return isArchive && !shell.In("dist/* ./dist/*", w.Text)
}

// installsFromOwnList reports whether the line writes a list of packages and then installs from it.
func (op *operation) installsFromOwnList() bool {
	return slices.ContainsFunc(op.Effects, func(e shell.Effect) bool {
		return e.Kind == shell.Read && e.WrittenEarlier && strings.Contains(op.command, "://")
	})
}
