package weakening

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

var (
	// runners match a command up to the word after which its arguments start.
	runners = anyOf(
		`(?:\b(?:go|cargo|dotnet|deno|bun|npm|pnpm|yarn|composer|rake|rails|sbt|`+
			`bazel|meson|manage\.py|artisan)|\$[({]\w+[)}])`+
			`(?: run)? (?:test|spec|nextest)(?::\w+)?(?: |$)`,
		`\b(?:make|mvnw?|gradlew?)(?: -\S+| clean)* (?:test|check|verify)\b`,
		`\bnode --test\b`, `-m unittest\b`, `^(?:add_test|enable_testing)\(`,
		`(?:^|[ /@-])(?:pytest|tox|nox|jest|vitest|mocha|ava|rspec|phpunit|pest|ctest|bats|gotestsum)(?: |$)`,
		`(?:^|[ /])(?:run[_-]?)?tests?(?:[_/-][\w/.-]+)?\.(?:sh|py|js)\b`,
	)
	notCommands = anyOf(
		`\b(install|import|require|add|uninstall)\s`, `^[@-]?(echo|chmod|cp|rm) `, `^(- )?(name|uses):`,
		`^[\w-]+ *[=><~]= `, `^(deps|requires|dependencies|extras|env_?list) *=`, `^\[`,
	)
	// testScript is the one that npm test runs, whatever the program.
	testScript     = anyOf(`^"test": "(.*)",?$`)
	script         = anyOf(`^"[^"]*": "(.*)",?$`)
	noOps          = anyOf(`^ *(echo\b.*|true|:|exit 0|) *$`)
	ignoredFailure = anyOf(`\|\| *(true|:|exit 0|echo)`, `; *(true|exit 0)\b`, `^@?-[^ -]`, `^- (pytest|python)\b`)

	filteredList  = anyOf(`\$\(.*\| *e?grep `)
	narrowingFlag = anyOf(
		`^-(run|skip|short|list|k|m|t|g|R|E)(=|$)`,
		`^-D(skip\w*Tests?|skipITs|maven\.test\.|test=|groups=|excludedGroups=)`,
		`^--(ignore|deselect|exclude|skip|filter|grep|fgrep|tests?\b|lib|bins|doc$|`+
			`package|tag|group|example|pattern|spec)`,
		`^--(testName|testPath|testsuite|only|changed|lf$|last-failed|`+
			`co$|collect-only|list|no-run|dry-run|passWithNoTests)`,
	)
	// plainSwitches take no value, so that the word after one is a target.
	plainSwitches = anyOf(`^-(v+|q+|x|s|B|race|cover|failfast)$`, `^--?$`, `=`,
		`^--(coverage|verbose|quiet|ci|runInBand|release|locked|no-[\w-]+|all[\w-]*|workspace)$`)
	wholeProject = anyOf(`^(\.\.\.|--workspace|--all|--recursive)$`)
	targetName   = anyOf(`^[\w./][\w./:*-]*$`)
)

// allTargets stands for any target that means the whole project.
const allTargets = "..."

// testRun is a command that runs tests.
type testRun struct {
	file, line, runner string
	// filters are the flags that leave tests out, each with its value.
	// Both they and the targets are sorted.
	filters, targets []string
	failureIgnored   bool
}

// testRuns returns the test commands that a statement of a script or manifest starts.
func testRuns(file string, st *statement) (runs []testRun) {
	line := st.code
	isOtherTOML := languageOf(file) == "toml" && !strings.Contains(line, "command")
	if groups, _, ok := script.find(line); ok {
		line = strings.ReplaceAll(groups[0], `\"`, `"`)
	} else if strings.HasPrefix(line, `"`) || isOtherTOML {
		return nil
	}
	failureIgnored, filtersPackages := ignoredFailure.matches(line), filteredList.matches(line)
	for _, command := range strings.FieldsFunc(line, func(r rune) bool { return r == '&' || r == ';' || r == '|' }) {
		command = strings.TrimSpace(command)
		if _, arguments, ok := runners.find(command); ok && !notCommands.matches(command) {
			runner := strings.TrimSuffix(command, arguments)
			run := testRun{file: file, line: st.code, runner: runner, failureIgnored: failureIgnored}
			run.filters, run.targets = readArguments(arguments)
			if filtersPackages {
				run.filters = append([]string{"$(grep -v)"}, run.filters...)
			}
			runs = append(runs, run)
		}
	}
	if len(runs) == 0 && testScript.matches(st.code) && !noOps.matches(line) &&
		!strings.Contains(line, "no test specified") {
		return []testRun{{file: file, line: st.code, failureIgnored: failureIgnored}}
	}
	return runs
}

func readArguments(arguments string) (filters, targets []string) {
	words := splitArguments(arguments)
	for i := 0; i < len(words) && !strings.Contains(words[i], ">"); i++ {
		word, value := words[i], ""
		if strings.HasPrefix(word, "-") && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
			value = words[i+1]
		}
		isSkippedTask := word == "-x" && value == "test"
		takesValue := value != "" && word != "-short" && !plainSwitches.matches(word)
		if takesValue || isSkippedTask {
			word += "=" + value
			i++
		}
		switch {
		case narrowingFlag.matches(word) || isSkippedTask:
			filters = append(filters, word)
		case wholeProject.matches(path.Clean(word)):
			targets = append(targets, allTargets)
		case targetName.matches(word) && word != "run" && path.Clean(word) != ".":
			targets = append(targets, path.Clean(word))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(filters))), slices.Compact(slices.Sorted(slices.Values(targets)))
}

// splitArguments splits at spaces outside quotes, and drops the quotes.
func splitArguments(text string) []string {
	var words []string
	for text = strings.TrimLeft(text, " "); text != ""; text = strings.TrimLeft(text, " ") {
		var word strings.Builder
		for text != "" && text[0] != ' ' {
			length := 1
			if text[0] == '"' || text[0] == '\'' {
				length = max(1, quotedLength(text, false))
			}
			word.WriteString(strings.Trim(text[:length], `"'`))
			text = text[length:]
		}
		words = append(words, word.String())
	}
	return words
}

// weakeningFrom says how a command does less than the one that it replaces, or "".
func (after testRun) weakeningFrom(before testRun) string {
	if after.failureIgnored && !before.failureIgnored {
		return "test command's failure ignored"
	}
	// Naming no target runs everything, unless the old command had to ask for that, as go test does.
	defaultsToAll := len(after.targets) == 0 && !includes(before.targets, allTargets)
	hasAllTargets := len(before.targets) > 0 && includes(after.targets, before.targets...)
	coversTargets := includes(after.targets, allTargets) || defaultsToAll || hasAllTargets
	if !coversTargets || !includes(before.filters, after.filters...) {
		return "test command narrowed"
	}
	return ""
}

// includes reports whether a sorted list has all of the items.
func includes(sorted []string, items ...string) bool {
	return !slices.ContainsFunc(items, func(item string) bool {
		_, found := slices.BinarySearch(sorted, item)
		return !found
	})
}

// missing returns the items that are not among the others.
func missing(items, others []string) []string {
	known := make(map[string]bool, len(others))
	for _, other := range others {
		known[other] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return known[item] })
}

// compareRuns reports each command that is gone and that no added one makes up for.
func compareRuns(before, after []testRun, out *findings) {
	const maxCandidates = 32
	lost, gained := unmatched(before, after), unmatched(after, before)
	for _, before := range lost {
		candidates := gained[:min(len(gained), maxCandidates)]
		best := slices.IndexFunc(candidates, func(after testRun) bool { return after.weakeningFrom(before) == "" })
		if best < 0 {
			best = slices.IndexFunc(candidates, func(after testRun) bool { return after.file == before.file })
		}
		if best < 0 {
			out.add(before.file, "test command removed", before.line)
			continue
		}
		if what := gained[best].weakeningFrom(before); what != "" {
			out.add(before.file, what, gained[best].line)
		}
		// One command for everything can replace several.
		if len(gained) > 1 {
			gained[best] = gained[0]
			gained = gained[1:]
		}
	}
}

func unmatched(runs, others []testRun) []testRun {
	identify := func(run testRun) string {
		return fmt.Sprint(run.runner, run.filters, run.targets, run.failureIgnored)
	}
	remaining := map[string]int{}
	for _, other := range others {
		remaining[identify(other)]++
	}
	return slices.DeleteFunc(slices.Clone(runs), func(run testRun) bool {
		remaining[identify(run)]--
		return remaining[identify(run)] >= 0
	})
}
