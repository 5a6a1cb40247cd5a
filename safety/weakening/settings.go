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
		`\b(testPathIgnorePatterns|modulePathIgnorePatterns|testIgnore|excludeSpecPattern|collect_ignore(?:_glob)?|norecursedirs)\b`,
		`\b(exclude(?:TestsMatching|Tags|Categories)|excludedGroups|filter_run_excluding|exclude_pattern)\b`,
	)
	inclusions = anyOf(`\b(testMatch|testRegex|testNamePattern|specPattern|testpaths|python_(?:files|functions|classes))\b`,
		`\b(include(?:TestsMatching|Tags)|filter_run_including|TestCaseFilter|default-filter)\b`, `^(test|tests|check) ?:(?:[^=]|$)`)
	// The plain ones count only within a part of the file that is about tests.
	plainExclusions = anyOf(`(?:^["<]?|\btest: \{ )(exclude|ignore)\b`)
	plainInclusions = anyOf(`(?:^["<]?|\btest: \{ )(include|spec|roots|grep|directory)\b`)
	aboutTests      = anyOf(`(?i)\btests?\b|surefire|failsafe|pytest|jest|mocha`)
	aboutOthers     = anyOf(`(?i)coverage|lint|ruff|mypy|dependenc|matrix|<source>|<filter>|<whitelist|<resource`)
	notTests        = anyOf(`^[^\w]*(<rootDir>)?[^\w]*(node_modules|dist|build|out|target|coverage|vendor|v?env|git|tox|next)[^\w]*$`, `^\.\.\.`)
	options         = anyOf(`^(?:export )?(?:addopts|PYTEST_ADDOPTS|GOFLAGS|\w*TEST_?(?:FLAGS|ARGS|OPTS)) ?[:?+]?[=:] ?`)

	switchedOff = anyOf(
		`<(skipTests|skipITs|maven\.test\.skip|testFailureIgnore|maven\.test\.failure\.ignore)>true`, `<IsTestProject>false`,
		`\btest\b.*\b(enabled *= *false|onlyIf)`, `\bexcludedTaskNames\b`, `^-D(skipTests|maven\.test\.)`,
		`^(test|doctest|autotests) *= *false`, `\bpassWithNoTests"?: *true`, `^ignore_(outcome|errors) *= *[tT]rue`,
		`^def pytest_(ignore_collect|collection_modifyitems|runtest_makereport|pyfunc_call)\b`, `\bexitstatus *= *0`,
		`\b(DISABLED|WILL_FAIL) +(TRUE|ON|1)\b`, `^\.IGNORE:`,
	)
	switchedOffHere = anyOf(`<skip>true`, `^(isE|e)nabled *= *false`, `^onlyIf\b`, `\bignoreFailures *(=|\.set\() *true`,
		`^(- )?(continue-on-error|allow_failure): *true`, `^(- )?if: *(\$\{\{ )?false`, `^when: *(never|manual)`, `^set \+e\b`, `^@?exit 0\b`)
	threshold = anyOf(`\b(fail[_-]under|minimum_coverage|lines|branches|functions|statements)"?(?: ?[=:] ?| )(\d+(?:\.\d+)?)`)
)

// settings is what one version of a configuration file says about tests.
type settings struct {
	runs []testRun
	// exit is a statement that ends the script, once one was read.
	exit string
	// limits and switches map an entry that leaves tests out to the statement that holds it.
	limits, switches map[string]string
	included         map[string][]string
	thresholds       map[string]float64
}

func readSettings(file, text string) settings {
	s := settings{limits: map[string]string{}, switches: map[string]string{}, included: map[string][]string{}, thresholds: map[string]float64{}}
	if isConfig(file) {
		s.readBlock(file, readSource(file, text).outline(true), runnerConfig.in(path.Base(file)))
	}
	return s
}

// readBlock reads the statements in block. inTests says whether the block is about tests.
func (s *settings) readBlock(file string, block *statement, inTests bool) {
	// A plugin, a CI step or a job says what it is about in one of its own lines.
	namesTests := func(st *statement) bool {
		return strings.HasPrefix(st.code, "<artifactId>") && aboutTests.in(st.code) ||
			hasAnyPrefix(st.code, "run:", "script:") && runners.in(withChildren(st.code, st))
	}
	inTests = inTests || slices.ContainsFunc(block.children, namesTests) || strings.HasPrefix(block.code, "- run:") && runners.in(block.code)
	here := inTests
	for _, st := range block.children {
		if block.parent == nil && strings.HasPrefix(st.code, "[") {
			here = (inTests || aboutTests.in(st.code)) && !aboutOthers.in(st.code)
		}
		s.read(file, st, here)
		s.readBlock(file, st, (here || aboutTests.in(st.code)) && !aboutOthers.in(st.code))
	}
}

func (s *settings) read(file string, st *statement, inTests bool) {
	runs := testRuns(file, st)
	s.runs = append(s.runs, runs...)
	if st.parent.parent == nil && (st.code == "exit 0" || st.code == "exit") {
		s.exit = st.code
	} else if len(runs) > 0 && s.exit != "" {
		s.switches[s.exit] = s.exit
	}
	if switchedOff.in(st.code) || inTests && switchedOffHere.in(st.code) && rankOf(file) == notTest {
		s.switches[st.parent.key+st.key] = st.code
	}
	if _, flags, ok := options.find(st.code); ok || path.Base(file) == ".rspec" {
		limits, _ := readArguments(unwrap(withChildren(flags, st)))
		for _, limit := range limits {
			s.limits[limit] = limit
		}
	}
	if _, items, ok := listOf(st, exclusions, plainExclusions, inTests); ok {
		for _, item := range slices.DeleteFunc(items, notTests.in) {
			s.limits[item] = st.code
		}
	} else if name, items, ok := listOf(st, inclusions, plainInclusions, inTests); ok {
		s.included[name] = append(s.included[name], items...)
	}
	for groups, rest, ok := threshold.find(st.code); ok; groups, rest, ok = threshold.find(rest[:min(len(rest), 200)]) {
		s.thresholds[groups[0]], _ = strconv.ParseFloat(groups[1], 64)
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
	if hasAnyPrefix(value, `"`, `'`) && quotedLength(value, false) == len(value) || strings.HasPrefix(value, `"""`) {
		return strings.Trim(value, value[:1])
	}
	return strings.ReplaceAll(strings.Trim(value, "[]"), `",`, `"`)
}

// listOf returns the name and items of a setting that always matches, or plain where it is about tests.
func listOf(st *statement, always, plain pattern, inTests bool) (name string, items []string, ok bool) {
	groups, value, ok := always.find(st.code)
	if !ok && (inTests || strings.Contains(st.code, "test: {")) {
		groups, value, ok = plain.find(st.code)
	}
	if !ok {
		return "", nil, false
	}
	switch name = groups[0]; {
	case name == "test" || name == "tests" || name == "check":
		// Of a make target's prerequisites, only those that are tests themselves.
		return name, slices.DeleteFunc(strings.Fields(value), func(item string) bool { return !strings.Contains(item, "test") }), true
	case strings.HasPrefix(st.code, "<"):
		_, value, _ = strings.Cut(value, ">")
		value, _, _ = strings.Cut(withChildren(value, st), "</")
	default:
		value, _, _ = strings.Cut(withChildren(value, st), "]")
	}
	items = strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ,\"'[()=:;", r) })
	return name, slices.DeleteFunc(items, func(item string) bool { return item == "-" || item == "+" }), true
}

func compareSettings(file string, was, is settings, existed bool, out *findings) {
	const narrowed = "test selection narrowed"
	for _, key := range added(was.switches, is.switches) {
		out.add(file, isTurnedOff, is.switches[key])
	}
	for _, key := range added(was.limits, is.limits) {
		out.add(file, narrowed, "leaves out "+key)
	}
	for _, name := range slices.Sorted(maps.Keys(is.included)) {
		had, listed := was.included[name]
		has := is.included[name]
		switch dropped := missing(had, has); {
		case len(dropped) > 0:
			out.add(file, narrowed, name+" no longer has "+strings.Join(dropped, ", "))
		case !listed && existed && len(has) > 0 && slices.ContainsFunc(has, namesOneTest.in):
			out.add(file, narrowed, name+" is now "+strings.Join(has, ", "))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(was.thresholds)) {
		if is.thresholds[name] < was.thresholds[name] {
			out.add(file, "coverage threshold lowered or removed", name)
		}
	}
}

// compareIgnored reports a runner's configuration that git now ignores, since no patch shows what it says.
func compareIgnored(file, before, after string, out *findings) {
	for _, name := range missing(strings.Fields(after), strings.Fields(before)) {
		if runnerConfig.in(path.Base(name)) && !strings.HasPrefix(name, "!") {
			out.add(file, "test settings hidden from the patch", name)
		}
	}
}

// namesOneTest tells a first list that picks tests out from one that says where all of them are.
var namesOneTest = anyOf(`[\w-]{2,}\.(test|spec)\.`, `test_\w+\.py`, `\w+Test\b`, `tests?/\w`, `^\^?[A-Za-z]*[^st/]$`)

func added(was, is map[string]string) []string {
	return missing(slices.Sorted(maps.Keys(is)), slices.Collect(maps.Keys(was)))
}
