package weakening

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

// rank says how surely a runner picks a file up as a test.
type rank int

const (
	notTest rank = iota
	inTestFolder
	namedTest
)

// pattern is a regular expression that is compiled on first use.
type pattern func() *regexp.Regexp

// anyOf matches any of the expressions.
func anyOf(expressions ...string) pattern {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?:" + strings.Join(expressions, ")|(?:") + ")")
	})
}

func (p pattern) in(text string) bool { return p().MatchString(text) }

var (
	testName = anyOf(
		`^[^_.].*_test\.go$`,
		`^(test_.*|.*_test|tests)\.py$`,
		`[._-](test|spec|cy)\.[cm]?[jt]sx?$`, `^test\.[cm]?[jt]s$`,
		`(Tests?|IT|Spec|Suite|TestCase)\.(java|kt|scala|groovy|cs|fs|vb|php)$`, `^Test[A-Z].*\.(java|kt|cs)$`,
		`(_spec|_test)\.rb$`, `^test_.*\.rb$`,
		`(^test[_-].*|[_-](unit)?tests?|Tests?)\.(c|cc|cpp|cxx|sh|bash)$`, `\.bats$`,
	)
	sourceName     = anyOf(`\.(py|[cm]?[jt]sx?|rs|java|kt|scala|groovy|cs|fs|vb|php|rb|c|cc|cpp|cxx|h|hpp|sh|bash)$`)
	testFolder     = anyOf(`(?i)(^|[/.])(tests?|specs?|__tests__|e2e|(android|integration|unit)tests?)/`)
	foreignFolder  = anyOf(`(^|/)(node_modules|vendor|testdata|fixtures|site-packages)/`)
	shelvedFolder  = anyOf(`(?i)(^|/)[._]?(disabled|skip|skipped|ignored|quarantine|broken|bak|backup)/`)
	hiddenFromGo   = anyOf(`(^|/)[._][^/]*/.*\.go$`)
	platformTest   = anyOf(`_(windows|darwin|plan9|js|wasm|wasip1|android|ios|solaris|aix|\w+bsd|386|arm|s390x|mips\w*)_test\.go$`)
	configFileName = anyOf(
		`^(package\.json|deno\.jsonc?|composer\.json|\.mocharc.*|(jest|vitest|vite|playwright|cypress|karma|ava)\.conf.*)$`,
		`^(GNUmakefile|[Mm]akefile|[Jj]ustfile|Taskfile.*|Rakefile|Jenkinsfile|CMakeLists\.txt|meson\.build|\.gitlab-ci\.yml)$`,
		`^(\.?pytest\.(ini|toml)|tox\.(ini|toml)|setup\.cfg|pyproject\.toml|conftest\.py|noxfile\.py)$`,
		`^(pom\.xml|maven\.config|gradle\.properties|build\.sbt|Cargo\.toml|nextest\.toml)$`,
		`^(\.rspec|(spec|rails|test)_helper\.rb|phpunit.*\.xml.*)$`,
		`\.(mk|sh|bash|cmake|gradle|gradle\.kts|csproj|runsettings)$`,
	)
	configFolder = anyOf(`(^|/)\.(github/workflows|circleci|ci)/`, `(^|/)(scripts?|bin)/(run[_-])?tests?$`)
)

func rankOf(file string) rank {
	name := path.Base(file)
	switch {
	case foreignFolder.in(file) || shelvedFolder.in(file) || hiddenFromGo.in(file):
		return notTest
	case testName.in(name):
		return namedTest
	case sourceName.in(name) && testFolder.in(file):
		return inTestFolder
	}
	return notTest
}

func isForOnePlatform(file string) bool { return platformTest.in(file) }

// isConfig reports whether a file can say which tests run, or what their failure means.
func isConfig(file string) bool {
	return (configFileName.in(path.Base(file)) || configFolder.in(file)) && !foreignFolder.in(file)
}

// bearsOnTests includes all Rust files, whose tests live beside the code.
func bearsOnTests(file string) bool {
	return rankOf(file) != notTest || isConfig(file) || path.Ext(file) == ".rs" && !foreignFolder.in(file)
}
