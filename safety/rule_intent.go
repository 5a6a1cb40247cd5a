package safety

import (
	"slices"
	"strings"
	"unicode"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// Tools that manage other systems share a grammar: nouns and a verb, as subcommands or as the path
// and method of a request. Rules about them are written on those words, so they hold for tools that
// nobody listed.
const (
	readingVerbs = "list ls get describe show view status logs log plan preview diff template history validate lint help version info inspect search " +
		"query read cat check verify test simulate lookup top explain render synth output export download pull scan audit whoami can watch wait " +
		"events whatif dump fmt init build generate pending current heads " +
		// These change only the tool's own state on this machine.
		"checkout use select switch login link dependency dependencies dep plugin plugins completion workspace kubeconfig context"
	removingVerbs = "delete del rm remove destroy purge drop terminate wipe erase prune revoke unset rb nuke uninstall teardown empty flush"
	writingVerbs  = removingVerbs + " create add put set update write edit patch change replace import upload attach detach assign grant bind " +
		"rotate renew issue request enable disable toggle on off invite apply new store upsert restore register transfer modify archive start stop"
	rehearsalOptions = "--help -help --dry-run --dryrun --dry --what-if --preview* --list-* --plan --pretend --check --noop --syntax-check --no-execute-changeset --sql"
	// localPrograms use the same words for things on this machine.
	localPrograms = "openssl mkcert keytool ssh-keygen gpg molecule vagrant kind k3d minikube localstack awslocal tflocal cdklocal ansible-galaxy " +
		"detect-secrets gitleaks trufflehog apt apt-get apk dnf yum brew rustup conan vcpkg"
)

// localUses of tools for other systems change at most the tool's own files.
var localUses = []string{"helm repo|create", "gcloud|kubectl|az|aws config*", "aws eks update-kubeconfig", "az account set", "firebase|gcloud .. emulators*",
	"liquibase .. *sql", "kubectl apply view-*", "cap +-n"}

// intent is what a command's words say that it is for.
type intent struct {
	// words are the parts of the program's name and of its subcommands, in lower case.
	words []string
	// foreign says that the program is neither modelled, nor a toolchain, nor the project's own.
	foreign bool
	// writes says that a verb of change comes before any verb of reading, in earnest.
	writes bool
	// acts is weaker: no verb of reading comes first, and it is no rehearsal.
	acts bool
}

func (aim *intent) has(list string) bool {
	return slices.ContainsFunc(aim.words, func(word string) bool { return shell.In(list, word) })
}

// changes reports whether a foreign tool is told to change one of the nouns.
func (aim *intent) changes(nouns string) bool { return aim.foreign && aim.writes && aim.has(nouns) }

func (s *step) intent() *intent {
	if s.aim != nil {
		return s.aim
	}
	s.aim = &intent{}
	if s.FullyModelled || s.Name == "git" || shell.In(localPrograms, s.Name) || s.uses(localUses...) {
		return s.aim
	}
	if method, address := s.request(); method != "" {
		s.aim.foreign, s.aim.writes = true, !shell.In("get head options", method) && address != ""
		if s.aim.acts = s.aim.writes; s.aim.writes {
			s.aim.words = append(splitWords(address), method)
		}
		return s.aim
	}
	if shell.HasModel(s.Name) && s.toolchain() == nil {
		return s.aim
	}
	if tool := s.toolchain(); tool != nil {
		s.aim.foreign = shell.In(remotePrograms, s.Name) && !tool.isRoutine(s)
	} else {
		s.aim.foreign = !s.isProjectProgram()
	}
	s.aim.words = splitWords(s.Name)
	if shell.In("gh glab", s.Name) && shell.In("pr mr issue label gist search", s.Args.At(0).Text) { // their operands are free text
		return s.aim
	}
	s.aim.words = append(s.aim.words, s.subcommandWords()...)
	s.aim.acts = !s.rehearses() && !readsFirst(s.aim.words[min(1, len(s.aim.words)):])
	s.aim.writes = s.aim.acts && s.aim.has(writingVerbs)
	return s.aim
}

// subcommandWords stops at a verb of change, since what follows is the name of its object, except
// in the grammar "create secret NAME".
func (s *step) subcommandWords() (words []string) {
	names, nounFollows := subcommands(s.Args), shell.In("kubectl oc", s.Name)
	// After a leading option, a word may be that option's value rather than the verb.
	certain := !strings.HasPrefix(s.Args.At(0).Text, "-")
	for i, name := range names {
		words = append(words, splitWords(name)...)
		if i > 0 && (nounFollows && shell.In(writingVerbs, names[i-1]) || !nounFollows && certain && saysAny(name, writingVerbs)) {
			break
		}
	}
	return words
}

// readsFirst reports whether the first verb among the words is one of reading. A word such as
// deploy may be a heading for the verb after it.
func readsFirst(words []string) bool {
	if slices.ContainsFunc(words, func(word string) bool { return shell.In("list describe", word) }) && !slices.ContainsFunc(words, func(word string) bool { return shell.In(writingVerbs, word) }) {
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

// rehearses reports whether the command is a dry run, or is aimed at an emulator on this machine.
func (s *step) rehearses() bool {
	if !s.FullyModelled && slices.ContainsFunc(s.Args, func(w shell.Word) bool {
		return shell.In("http://localhost:* http://127.0.0.1:*", strings.TrimPrefix(w.Text, "--endpoint-url="))
	}) {
		return true
	}
	return s.Args.Has(rehearsalOptions) && !s.Args.Has("--no-dry-run") &&
		!slices.ContainsFunc(s.Args, func(w shell.Word) bool { return shell.In("--dry*=false --dry*=none", w.Text) })
}

// maxSubcommands bounds the words that are taken to say what a command is for.
const maxSubcommands = 8

// subcommands returns the operands that read as names. One after an option may be its value, and
// counts only while no other has been seen.
func subcommands(args shell.Args) []string {
	var names []string
	certain := false
	for i, word := range args {
		before := args.At(i - 1).Text
		mayBeValue := strings.HasPrefix(before, "-") && !strings.Contains(before, "=")
		if len(names) == maxSubcommands || word.Text == "--" && certain {
			break
		}
		if word.Text == "" || word.Text[0] == '-' || strings.ContainsAny(word.Text, "/=. \n") || mayBeValue && certain {
			continue
		}
		names, certain = append(names, word.Text), certain || !mayBeValue
	}
	return names
}

// splitWords turns db:migrateProd into db, migrate and prod.
func splitWords(text string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		if previous = r; !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			r = ' '
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.Fields(spaced.String())
}

// namesProduction looks at the arguments, the variables that the line sets, and the folder.
func (s *step) namesProduction() bool {
	texts := append([]string{s.Name, strings.TrimPrefix(s.Dir, s.setting.Repo.Root)}, s.Exported...)
	if !s.inWorkspace(s.Dir) {
		texts[1] = ""
	}
	for _, word := range s.Args {
		if !strings.Contains(word.Text, " ") && !shell.In("*=false --no-*", word.Text) {
			texts = append(texts, strings.TrimPrefix(word.Text, s.setting.Repo.Root))
		}
	}
	for _, text := range texts {
		words := splitWords(text)
		for i, word := range words {
			if shell.In("prod production prd", strings.TrimRight(word, "0123456789")) && (i == 0 || !shell.In("non pre not", words[i-1])) || word == "live" && shell.In("live *=live --live", text) {
				return true
			}
		}
	}
	return false
}
