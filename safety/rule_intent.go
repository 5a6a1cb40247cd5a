package safety

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// Tools that manage other systems share a grammar: nouns and a verb, as subcommands or as the path
// and method of a request. Rules about them are written on those words, so they hold for tools that
// nobody listed.
const (
	readingVerbs = "list ls get describe show view status logs log plan preview diff template history validate lint " +
		"help version info inspect search query read cat check verify test simulate lookup top explain render synth " +
		"output export download pull scan audit whoami can watch wait events whatif dump fmt init build generate " +
		"pending current heads " + localStateVerbs
	// localStateVerbs change only the tool's own state on this machine.
	localStateVerbs = "checkout use select switch login link dependency dependencies dep plugin plugins completion " +
		"workspace kubeconfig context"
	removingVerbs = "delete del rm remove destroy purge drop terminate wipe erase prune revoke unset rb nuke " +
		"uninstall teardown empty flush"
	writingVerbs = removingVerbs + " create add put set update write edit patch change replace import upload attach " +
		"detach assign grant bind rotate renew issue request enable disable toggle on off invite apply new store " +
		"upsert restore register transfer modify archive start stop"
	deployingVerbs = "deploy redeploy migrate rollout promote rollback"
	// dryRunOptions make a tool only show what it would do.
	dryRunOptions = "--help -help --dry-run --dryrun --dry --what-if --preview* --list-* --plan --pretend --check " +
		"--noop --syntax-check --no-execute-changeset --sql"
	// localPrograms use the same words for things on this machine.
	localPrograms = "openssl mkcert keytool ssh-keygen gpg molecule vagrant kind k3d minikube localstack awslocal " +
		"tflocal cdklocal ansible-galaxy detect-secrets gitleaks trufflehog apt apt-get apk dnf yum " +
		"brew rustup conan vcpkg"
)

// localUses are the forms in which a tool for other systems changes at most its own files.
var localUses = []string{
	"helm repo|create",
	"gcloud|kubectl|az|aws config*",
	"aws eks update-kubeconfig",
	"az account set",
	"firebase|gcloud .. emulators*",
	"liquibase .. *sql",
	"kubectl apply view-*",
	"cap +-n",
}

// intent is what a command's words say that it is for.
type intent struct {
	// words are the parts of the program's name and of its subcommands, in lower case.
	words []string
	// external says that the program is neither modelled, nor a toolchain, nor the project's own.
	external bool
	// mayWrite says that the first verb, if there is one, is not a reading verb, and that this is not a dry run.
	mayWrite bool
	// writes says that mayWrite is true, and that one of the words is a writing verb.
	writes bool
}

func (in *intent) has(list string) bool { return anyIn(list, in.words) }

// changes reports whether an external tool is told to write, and one of its words is in the list.
func (in *intent) changes(list string) bool { return in.external && in.writes && in.has(list) }

func (op *operation) intent() *intent {
	if op.cachedIntent == nil {
		in := op.readIntent()
		op.cachedIntent = &in
	}
	return op.cachedIntent
}

// readIntent returns the zero intent for a program that is known not to manage other systems.
func (op *operation) readIntent() intent {
	if op.FullyModelled || op.Name == "git" || shell.In(localPrograms, op.Name) || op.uses(localUses...) {
		return intent{}
	}
	if method, address := op.request(); method != "" {
		if address == "" || shell.In("get head options", method) {
			return intent{external: true}
		}
		return intent{words: append(splitWords(address), method), external: true, mayWrite: true, writes: true}
	}
	var in intent
	switch tool := op.knownTool(); {
	case tool != nil:
		in.external = shell.In(remotePrograms, op.Name) && !tool.isRoutine(op)
	case shell.HasModel(op.Name):
		return intent{}
	default:
		in.external = !op.isProjectProgram()
	}
	in.words = splitWords(op.Name)
	takesFreeText := shell.In("gh glab", op.Name) && shell.In("pr mr issue label gist search", op.Args.At(0).Text)
	if takesFreeText {
		return in
	}
	in.words = append(in.words, op.subcommandWords()...)
	in.mayWrite = !op.isDryRun() && !firstVerbReads(in.words[min(1, len(in.words)):])
	in.writes = in.mayWrite && in.has(writingVerbs)
	return in
}

// subcommandWords returns the words of the subcommands up to a writing verb, since what follows that is the
// name of an object. In kubectl's grammar, "create secret NAME", it also takes the noun after the verb.
func (op *operation) subcommandWords() (words []string) {
	names, nounFollowsVerb := subcommands(op.Args), shell.In("kubectl oc", op.Name)
	// After a leading option, a word may be that option's value rather than the verb.
	startsWithOption := strings.HasPrefix(op.Args.At(0).Text, "-")
	for i, name := range names {
		words = append(words, splitWords(name)...)
		if i == 0 {
			continue
		}
		endsAtNoun := nounFollowsVerb && shell.In(writingVerbs, names[i-1])
		endsAtVerb := !nounFollowsVerb && !startsWithOption && hasAnyWord(name, writingVerbs)
		if endsAtNoun || endsAtVerb {
			break
		}
	}
	return words
}

// firstVerbReads reports whether the first verb among the words is a reading verb. A deploying verb may only
// name a group of subcommands, as in "rollout status", so the word after it decides.
func firstVerbReads(words []string) bool {
	if anyIn("list describe", words) && !anyIn(writingVerbs, words) {
		return true
	}
	for i, word := range words {
		switch {
		case shell.In(readingVerbs, word):
			return true
		case shell.In(writingVerbs, word):
			return false
		case shell.In(deployingVerbs, word):
			return i+1 < len(words) && shell.In(readingVerbs, words[i+1])
		}
	}
	return false
}

// isDryRun reports whether the command is a dry run, or points at an emulator on this machine.
func (op *operation) isDryRun() bool {
	if !op.FullyModelled && slices.ContainsFunc(op.Args, isLocalEndpoint) {
		return true
	}
	return op.Args.Has(dryRunOptions) && !op.Args.Has("--no-dry-run") &&
		!slices.ContainsFunc(op.Args, func(w shell.Word) bool { return shell.In("--dry*=false --dry*=none", w.Text) })
}

func isLocalEndpoint(w shell.Word) bool {
	return shell.In("http://localhost:* http://127.0.0.1:*", strings.TrimPrefix(w.Text, "--endpoint-url="))
}

// maxSubcommands bounds the words that are taken to say what a command is for.
const maxSubcommands = 8

// subcommands returns the operands that look like names. One that may be an option's value counts only
// until an operand has been seen that cannot be.
func subcommands(args shell.Args) []string {
	var names []string
	seenSubcommand := false
	for i, word := range args {
		endsSubcommands := seenSubcommand && word.Text == "--"
		if len(names) == maxSubcommands || endsSubcommands {
			break
		}
		if word.Text == "" || word.Text[0] == '-' || strings.ContainsAny(word.Text, "/=. \n") {
			continue
		}
		mayBeValue := mayBeOptionValue(args, i)
		if mayBeValue && seenSubcommand {
			continue
		}
		names = append(names, word.Text)
		seenSubcommand = !mayBeValue
	}
	return names
}
