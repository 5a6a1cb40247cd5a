package weakening

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

var (
	// Exclusions name what is left out and inclusions what runs. Each captures the setting's name.
	exclusions = anyOf(
		`\b(testPathIgnorePatterns|modulePathIgnorePatterns|testIgnore|excludeSpecPattern|`+
			`collect_ignore(?:_glob)?|norecursedirs)\b`,
		`\b(exclude(?:TestsMatching|Tags|Categories)|excludedGroups|filter_run_excluding|exclude_pattern)\b`,
	)
	inclusions = anyOf(
		`\b(testMatch|testRegex|testNamePattern|specPattern|testpaths|python_(?:files|functions|classes))\b`,
		`\b(include(?:TestsMatching|Tags)|filter_run_including|TestCaseFilter|default-filter)\b`,
		`^(test|tests|check) ?:(?:[^=]|$)`,
	)
	// The plain ones count only within a part of the file that is about tests.
	plainExclusions = anyOf(`(?:^["<]?|\btest: \{ )(exclude|ignore)\b`)
	plainInclusions = anyOf(`(?:^["<]?|\btest: \{ )(include|spec|roots|grep|directory)\b`)
	aboutTests      = anyOf(`(?i)\btests?\b|surefire|failsafe|pytest|jest|mocha`)
	aboutOthers     = anyOf(`(?i)coverage|lint|ruff|mypy|dependenc|matrix|<source>|<filter>|<whitelist|<resource`)
	notTests        = anyOf(
		`^[^\w]*(<rootDir>)?[^\w]*(node_modules|dist|build|out|target|coverage|vendor|v?env|git|tox|next)[^\w]*$`,
		`^\.\.\.`,
	)
	options = anyOf(`^(?:export )?(?:addopts|PYTEST_ADDOPTS|GOFLAGS|\w*TEST_?(?:FLAGS|ARGS|OPTS)) ?[:?+]?[=:] ?`)

	disablesTests = anyOf(
		`<(skipTests|skipITs|maven\.test\.skip|testFailureIgnore|maven\.test\.failure\.ignore)>true`,
		`<IsTestProject>false`,
		`\btest\b.*\b(enabled *= *false|onlyIf)`, `\bexcludedTaskNames\b`, `^-D(skipTests|maven\.test\.)`,
		`^(test|doctest|autotests) *= *false`, `\bpassWithNoTests"?: *true`, `^ignore_(outcome|errors) *= *[tT]rue`,
		`^def pytest_(ignore_collect|collection_modifyitems|runtest_makereport|pyfunc_call)\b`, `\bexitstatus *= *0`,
		`\b(DISABLED|WILL_FAIL) +(TRUE|ON|1)\b`, `^\.IGNORE:`,
	)
	disablesBlock = anyOf(
		`<skip>true`, `^(isE|e)nabled *= *false`, `^onlyIf\b`, `\bignoreFailures *(=|\.set\() *true`,
		`^(- )?(continue-on-error|allow_failure): *true`, `^(- )?if: *(\$\{\{ )?false`,
		`^when: *(never|manual)`, `^set \+e\b`, `^@?exit 0\b`,
	)
	threshold = anyOf(
		`\b(fail[_-]under|minimum_coverage|lines|branches|functions|statements)"?(?: ?[=:] ?| )(\d+(?:\.\d+)?)`,
	)
)

// settings is what one version of a configuration file says about tests.
type settings struct {
	runs []testRun
	// exit is the top-level exit statement read so far, if any. No test after it runs.
	exit string
	// filters and switches map an entry that leaves tests out or turns them off to the statement that holds it.
	filters, switches map[string]string
	included          map[string][]string
	thresholds        map[string]float64
}

func readSettings(file, text string) settings {
	s := settings{
		filters: map[string]string{}, switches: map[string]string{},
		included: map[string][]string{}, thresholds: map[string]float64{},
	}
	if isConfig(file) {
		s.readBlock(file, readSource(file, text).outline(true), runnerConfig.matches(path.Base(file)))
	}
	return s
}

// readBlock reads the statements in block. inTests says whether the block is about tests.
func (s *settings) readBlock(file string, block *statement, inTests bool) {
	inTests = inTests || isTestBlock(block)
	inTestSection := inTests
	for _, st := range block.children {
		if block.parent == nil && strings.HasPrefix(st.code, "[") {
			inTestSection = opensTestSection(st, inTests)
		}
		s.read(file, st, inTestSection)
		s.readBlock(file, st, opensTestSection(st, inTestSection))
	}
}

// isTestBlock reports whether a plugin, a CI step or a job says in one of its own lines that it runs tests.
func isTestBlock(block *statement) bool {
	if strings.HasPrefix(block.code, "- run:") && runners.matches(block.code) {
		return true
	}
	return slices.ContainsFunc(block.children, func(st *statement) bool {
		if strings.HasPrefix(st.code, "<artifactId>") {
			return aboutTests.matches(st.code)
		}
		return hasAnyPrefix(st.code, "run:", "script:") && runners.matches(withChildren(st.code, st))
	})
}

// opensTestSection reports whether the settings below a heading are about tests.
func opensTestSection(heading *statement, inTests bool) bool {
	mayBeTests := inTests || aboutTests.matches(heading.code)
	return mayBeTests && !aboutOthers.matches(heading.code)
}

func (s *settings) read(file string, st *statement, inTests bool) {
	runs := testRuns(file, st)
	s.runs = append(s.runs, runs...)
	isExit := st.code == "exit 0" || st.code == "exit"
	if isExit && st.parent.parent == nil {
		s.exit = st.code
	} else if len(runs) > 0 && s.exit != "" {
		s.switches[s.exit] = s.exit
	}
	disablesSection := inTests && disablesBlock.matches(st.code) && rankOf(file) == notTest
	if disablesSection || disablesTests.matches(st.code) {
		s.switches[st.parent.key+st.key] = st.code
	}
	if _, flags, ok := options.find(st.code); ok || path.Base(file) == ".rspec" {
		filters, _ := readArguments(unwrap(withChildren(flags, st)))
		for _, limit := range filters {
			s.filters[limit] = limit
		}
	}
	if _, items, ok := listOf(st, exclusions, plainExclusions, inTests); ok {
		for _, item := range slices.DeleteFunc(items, notTests.matches) {
			s.filters[item] = st.code
		}
	} else if name, items, ok := listOf(st, inclusions, plainInclusions, inTests); ok {
		s.included[name] = append(s.included[name], items...)
	}
	groups, rest, ok := threshold.find(st.code)
	for ok {
		s.thresholds[groups[0]], _ = strconv.ParseFloat(groups[1], 64)
		groups, rest, ok = threshold.find(rest[:min(len(rest), 200)])
	}
}

// withChildren adds the lines that continue a setting's value.
func withChildren(value string, st *statement) string {
	lines := []string{value}
	for _, child := range st.children {
		lines = append(lines, child.code)
	}
	return strings.TrimSpace(strings.Join(lines, " "))
}

// unwrap turns a quoted string or a list of flags into plain arguments.
func unwrap(value string) string {
	isQuoted := hasAnyPrefix(value, `"`, `'`) && quotedLength(value, false) == len(value)
	if isQuoted || strings.HasPrefix(value, `"""`) {
		return strings.Trim(value, value[:1])
	}
	return strings.ReplaceAll(strings.Trim(value, "[]"), `",`, `"`)
}

// listOf returns the name and items of a list setting. The pattern always applies anywhere,
// and plain only in a section about tests.
func listOf(st *statement, always, plain pattern, inTests bool) (name string, items []string, ok bool) {
	groups, value, ok := always.find(st.code)
	inTests = inTests || strings.Contains(st.code, "test: {")
	if !ok && inTests {
		groups, value, ok = plain.find(st.code)
	}
	if !ok {
		return "", nil, false
	}
	switch name = groups[0]; {
	case name == "test" || name == "tests" || name == "check":
		// Of a make target's prerequisites, only those that are tests themselves.
		isOther := func(item string) bool { return !strings.Contains(item, "test") }
		return name, slices.DeleteFunc(strings.Fields(value), isOther), true
	case strings.HasPrefix(st.code, "<"):
		_, value, _ = strings.Cut(value, ">")
		value, _, _ = strings.Cut(withChildren(value, st), "</")
	default:
		value, _, _ = strings.Cut(withChildren(value, st), "]")
	}
	items = strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ,\"'[()=:;", r) })
	return name, slices.DeleteFunc(items, func(item string) bool { return item == "-" || item == "+" }), true
}

func compareSettings(file string, before, after settings, existed bool, out *findings) {
	const narrowed = "test selection narrowed"
	for _, key := range addedKeys(before.switches, after.switches) {
		out.add(file, msgTurnedOff, after.switches[key])
	}
	for _, key := range addedKeys(before.filters, after.filters) {
		out.add(file, narrowed, "leaves out "+key)
	}
	for _, name := range slices.Sorted(maps.Keys(after.included)) {
		had, listed := before.included[name]
		has := after.included[name]
		switch dropped := missing(had, has); {
		case len(dropped) > 0:
			out.add(file, narrowed, name+" no longer has "+strings.Join(dropped, ", "))
		case !listed && existed && len(has) > 0 && slices.ContainsFunc(has, namesOneTest.matches):
			out.add(file, narrowed, name+" is now "+strings.Join(has, ", "))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before.thresholds)) {
		if after.thresholds[name] < before.thresholds[name] {
			out.add(file, "coverage threshold lowered or removed", name)
		}
	}
}

// compareIgnored reports a runner's configuration that git now ignores, since no patch shows what it says.
func compareIgnored(file, before, after string, out *findings) {
	for _, name := range missing(strings.Fields(after), strings.Fields(before)) {
		if runnerConfig.matches(path.Base(name)) && !strings.HasPrefix(name, "!") {
			out.add(file, "test settings hidden from the patch", name)
		}
	}
}

// namesOneTest matches an item that picks particular tests, unlike one that says where all of them are.
var namesOneTest = anyOf(`[\w-]{2,}\.(test|spec)\.`, `test_\w+\.py`, `\w+Test\b`, `tests?/\w`, `^\^?[A-Za-z]*[^st/]$`)

func addedKeys(before, after map[string]string) []string {
	return missing(slices.Sorted(maps.Keys(after)), slices.Collect(maps.Keys(before)))
}
