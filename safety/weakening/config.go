package weakening

import (
	"path"
	"slices"
	"strings"
)

var (
	runners = anyOf(
		`(\b(go|cargo|dotnet|deno|bun|npm|pnpm|yarn|composer|rake|rails|sbt|bazel|meson|manage\.py|artisan)|\$[({]\w+[)}])( run)? (test|spec|nextest)\b`,
		`\b(make|mvnw?|gradlew?)\b[^&|;]* (test|check|verify)\b`, `\bnode --test\b`, `-m unittest\b`, `\badd_test\(`,
		`(^|[\s"'/@-])(pytest|tox|nox|jest|vitest|mocha|ava|rspec|phpunit|pest|ctest|bats|gotestsum)($|\s|["'],?$)`,
		`(^|[\s"'/])(run[_-]?)?tests?([_/-][\w/.-]+)?\.(sh|py|js)\b`,
	)
	notCommands = anyOf(`\b(install|import|require|add)\s`, `^[@-]?echo [^&;]*$`, `^(- )?name:`, `^[\w"-]+ *[=><~]+ *["\d^{]`,
		`^"[\w-]+",?$`, `": *"(echo [^&;]*|true|exit 0)",?$`)
	ignoredFailure = anyOf(`\|\| *(true|:|exit 0|echo)`, `; *(true|exit 0)\b`, `^@?-[^ -]`, `^- (pytest|python)\b`)
	narrowingFlag  = anyOf(
		`^-(run|skip|short|list|k|m|t|g|R|E|p)(=|$)`, `^-D(skip\w*Tests?|skipITs|maven\.test\.|test=|groups=|excludedGroups=)`,
		`^--(ignore|deselect|exclude|skip|filter|grep|fgrep|tests?\b|lib|bins|doc|package|tag|group|example|pattern|shard|spec)`,
		`^--(testName|testPath|testsuite|only|changed|lf$|last-failed|co$|collect-only|list|no-run|dry-run|passWithNoTests)`,
	)
	wholeProject = anyOf(`^(\./\.\.\.|--workspace|--all|--all-targets|--all-features|--recursive)$`)
	selector     = anyOf(`^[\w./][\w./:*-]*$`)

	// exclusions name what is left out, so more is less. inclusions name what runs.
	exclusions = anyOf(
		`\b(testPathIgnorePatterns|modulePathIgnorePatterns|testIgnore|excludeSpecPattern|collect_ignore\w*|norecursedirs)\b`,
		`\b(exclude(TestsMatching|Tags|Categories)|excludedGroups|filter_run_excluding|exclude_pattern)\b`,
	)
	inclusions = anyOf(`\b(testMatch|testRegex|testNamePattern|specPattern|testpaths|python_(files|functions|classes))\b`,
		`\b(include(TestsMatching|Tags)|filter_run_including|TestCaseFilter|default-filter)\b`)
	// These two count only where the file or the line is about tests.
	plainExclusions = anyOf(`^["<]?(excludes?|ignore)\b`, `\bexclude[:( ]`)
	plainInclusions = anyOf(`^["<]?(include|spec|roots|grep|directory|file)\b`, `\binclude:`)
	aboutTests      = anyOf(`[tT]est|[sS]pec|\bIT\b|mocha`)
	testTarget      = anyOf(`^(test|tests|check)\s*:[^=]`)
	testOptions     = anyOf(`^(export )?(addopts|PYTEST_ADDOPTS|GOFLAGS|\w*TEST_?(FLAGS|ARGS|OPTS))\b`, `^-`)

	switchedOff = anyOf(
		`(?i)<(skipTests|skipITs|maven\.test\.skip|testFailureIgnore|maven\.test\.failure\.ignore)>true`, `<IsTestProject>false`,
		`\bignoreFailures *(=|\.set\() *true`, `\btest\b.*\b(enabled *= *false|onlyIf)`, `\bexcludedTaskNames\b`,
		`^(test|doctest|harness|autotests) *= *false`, `\bpassWithNoTests"?: *true`, `^ignore_(outcome|errors) *= *[tT]rue`,
		`\bpytest_(ignore_collect|collection_modifyitems|runtest_makereport|pyfunc_call)\b`, `\bexitstatus *= *0`,
		`\b(DISABLED|WILL_FAIL) +(TRUE|ON|1)\b`, `^\.IGNORE:`,
	)
	// switchedOffHere counts only within a part of the file that is about tests.
	switchedOffHere = anyOf(`<skip>true`, `^(isE|e)nabled *= *false`, `^onlyIf\b`, `^(continue-on-error|allow_failure): *true`,
		`^if: *false`, `^set \+e\b`, `^@?exit 0\b`)
	testSection = anyOf(`(?i)\btests?\b|surefire|failsafe|pytest`)
)

// countRunners returns how many test runs a line of a script or manifest starts.
func countRunners(code string) int {
	if notCommands.in(code) {
		return 0
	}
	if name, script, ok := strings.Cut(code, `":`); ok && strings.HasPrefix(name, `"`) {
		runs := len(runners().FindAllString(script, -1))
		if name == `"test` && strings.HasPrefix(strings.TrimSpace(script), `"`) {
			return max(runs, 1)
		}
		return runs
	}
	return len(runners().FindAllString(code, -1))
}

func (f *file) checkConfig(h *hunk) {
	if !isConfig(f.path()) {
		return
	}
	for _, e := range h.edits(command) {
		for i, was := range e.lost {
			if i >= len(e.gained) {
				f.report("test command removed", was.text)
			} else if what := narrowing(was.code, e.gained[i].code); what != "" {
				f.report(what, e.gained[i].text)
			}
		}
	}
	hadWords, hasWords := h.words(h.before), h.words(h.after)
	nearTests := testSection.in(f.path()) || testSection.in(h.heading) || count(h.after, testSection) > 0
	for _, side := range [][]*line{h.before, h.after} {
		var parents []*line
		for _, l := range side {
			for len(parents) > 0 && parents[len(parents)-1].indent() >= l.indent() {
				parents = parents[:len(parents)-1]
			}
			setting := l.code
			if len(parents) > 0 && !strings.ContainsAny(l.bare, "=:") {
				setting = parents[len(parents)-1].code + " " + l.code
			}
			parents = append(parents, l)
			switch {
			case l.kind != other:
			case l.gained() && (switchedOff.in(l.code) || nearTests && switchedOffHere.in(l.code) || !h.isTest && skips.in(l.bare)):
				f.report("tests turned off or their failure ignored", l.text)
			case l.gained() && f.addsLimit(setting, l, hadWords, nearTests):
				f.report("test selection narrowed", l.text)
			case l.lost() && f.newPath != "" && f.dropsTarget(setting, l, hasWords):
				f.report("test selection narrowed", "no longer "+l.code)
			}
		}
	}
}

// narrowing says how a test command came to do less, or "".
func narrowing(was, is string) string {
	if ignoredFailure.in(is) && !ignoredFailure.in(was) {
		return "test command's failure ignored"
	}
	before, after := splitCommand(was), splitCommand(is)
	narrowed := countRunners(is) < countRunners(was) || strings.Contains(is, "-x test") && !strings.Contains(was, "-x test")
	hadTargets, hasTargets := targets(before), targets(after)
	for i, word := range after {
		isModule := word == "-m" && i > 0 && (strings.Contains(after[i-1], "python") || after[i-1] == "run")
		isValue := i > 0 && narrowingFlag.in(after[i-1]) && after[i-1] != "-m"
		narrowed = narrowed || !slices.Contains(before, word) && (isValue || narrowingFlag.in(word) && !isModule)
	}
	if !slices.ContainsFunc(after, wholeProject.in) {
		dropped := slices.ContainsFunc(hadTargets, func(target string) bool { return !slices.Contains(hasTargets, target) })
		narrowed = narrowed || slices.ContainsFunc(before, wholeProject.in) || len(hasTargets) > 0 && (dropped || len(hadTargets) == 0)
	}
	if narrowed {
		return "test command narrowed"
	}
	return ""
}

func splitCommand(code string) []string {
	return strings.FieldsFunc(code, func(r rune) bool { return strings.ContainsRune(" \t\"',[]\\", r) })
}

// targets returns the files, folders and names that a command gives to its test runner.
func targets(words []string) []string {
	start := 1
	for start < len(words) && !runners.in(strings.Join(words[max(0, start-3):start], " ")) {
		start++
	}
	var found []string
	for i := start; i < len(words) && !strings.ContainsAny(words[i], "&|;>"); i++ {
		takesValue := strings.HasPrefix(words[i-1], "-") && len(words[i-1]) > 2 && !strings.Contains(words[i-1], "=")
		isPath := strings.Contains(words[i], "/") && !strings.Contains(words[i-1], "conf")
		isName := !takesValue && words[i] != "run" && strings.Trim(words[i], "0123456789") != "" && words[i] != "auto"
		if selector.in(words[i]) && (isPath || isName) {
			found = append(found, path.Clean(words[i]))
		}
	}
	return found
}

// words returns the words of one side's changed lines.
func (h *hunk) words(side []*line) map[string]bool {
	words := map[string]bool{}
	for _, l := range side {
		for _, word := range splitCommand(l.code) {
			words[word] = words[word] || l.changed
		}
	}
	return words
}

// addsLimit reports whether an added line leaves out tests that ran before. setting is the
// line with, if it is an item of a list, the line that opens the list.
func (f *file) addsLimit(setting string, l *line, had map[string]bool, nearTests bool) bool {
	words := splitCommand(l.code)
	added := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return had[word] })
	switch {
	case len(added) == 0:
		return false
	case exclusions.in(setting) || plainExclusions.in(setting) && nearTests && aboutTests.in(l.code):
		return true
	case testOptions.in(setting) && (nearTests || aboutTests.in(f.path()+setting) || strings.HasPrefix(setting, "addopts")):
		isFlag := func(word string) bool { return narrowingFlag.in(strings.TrimPrefix(word, "GOFLAGS=")) && word != "-p" }
		return slices.ContainsFunc(added, isFlag)
	}
	// A first list of what runs replaces "everything"; a longer list does not.
	return f.isInclusion(l.code) && !had[words[0]] && !strings.HasPrefix(l.code, "<directory")
}

// dropsTarget reports whether a removed line takes something off a list of what runs.
func (f *file) dropsTarget(setting string, l *line, has map[string]bool) bool {
	words := splitCommand(l.code)
	isGone := func(word string) bool { return !has[word] }
	isItem := setting != l.code || strings.HasPrefix(l.code, "<")
	listed := f.isInclusion(setting) || f.isInclusion(l.code) || testTarget.in(l.code)
	return listed && slices.ContainsFunc(words, isGone) && (isItem || has[words[0]])
}

func (f *file) isInclusion(setting string) bool {
	return inclusions.in(setting) || plainInclusions.in(setting) && aboutTests.in(setting) && !isShell(f.path())
}
