package weakening

import "path"

// rank says how surely a runner picks a file up as a test.
type rank int

const (
	notTest rank = iota
	maybeTest
	namedTest
)

var (
	testName = anyOf(
		`^[^_.].*_test\.go$`,
		`^(test_?.*|.*_test)\.py$`,
		`[._-](test|spec|cy)\.[cm]?[jt]sx?$`, `^test\.[cm]?[jt]s$`,
		`(Tests?|IT|Spec|Suite|TestCase)\.(java|kt|scala|groovy|cs|fs|vb|php)$`, `^Test[A-Z].*\.(java|kt|cs)$`,
		`(_spec|_test)\.rb$`, `^test_.*\.rb$`, `(^|_)tests?\.rs$`,
		`(^test[_-].*|(^|[_-])(unit)?tests?|Tests?)\.(c|cc|cpp|cxx|sh|bash)$`, `^(check|verify)\.sh$`, `\.bats$`,
		`_test\.(exs|dart)$`, `Tests\.swift$`,
	)
	sourceName = anyOf(`\.(py|[cm]?[jt]sx?|rs|java|kt|scala|groovy|cs|fs|vb|php|rb|c|cc|cpp|cxx|h|hpp|sh|bash)$`)
	testFolder = anyOf(`(?i)(^|[/.])(tests?|specs?|__tests__|e2e|(android|integration|unit)tests?)/`)
	// runsByFolder are the languages whose runners take any file of a test folder.
	runsByFolder  = anyOf(`\.([cm]?[jt]sx?|rs|cs|fs|vb|sh|bash)$`)
	foreignPaths  = anyOf(`(^|/)(node_modules|vendor|testdata|fixtures|site-packages)/`)
	disabledPaths = anyOf(
		`(?i)(^|/)[._]?(disabled|skip|skipped|ignored|quarantine|broken|bak|backup)/`,
		`(^|/)[._][^/]*/.*\.go$`,
	)
	platformTests = anyOf(
		`_(windows|darwin|plan9|js|wasm|wasip1|android|ios|solaris|aix|\w+bsd|386|arm|s390x|mips\w*)_test\.go$`,
	)

	// runnerConfig names the files in which every setting is about tests.
	runnerConfig = anyOf(
		`^(\.mocharc.*|(jest|vitest|playwright|cypress|karma|ava)\.conf.*|`+
			`\.?pytest\.(ini|toml)|conftest\.py|nextest\.toml)$`,
		`^(\.rspec|(spec|rails|test)_helper\.rb|phpunit.*\.xml.*|.*\.runsettings)$`,
	)
	buildConfig = anyOf(
		`^(package\.json|deno\.jsonc?|composer\.json|vite\.config.*|`+
			`tox\.(ini|toml)|setup\.cfg|pyproject\.toml|noxfile\.py|\.coveragerc)$`,
		`^(GNUmakefile|[Mm]akefile|[Jj]ustfile|Taskfile.*|Rakefile|Jenkinsfile|`+
			`CMakeLists\.txt|meson\.build|\.gitlab-ci\.yml)$`,
		`^(pom\.xml|maven\.config|gradle\.properties|build\.sbt|Cargo\.toml)$`,
		`\.(mk|sh|bash|cmake|gradle|gradle\.kts|csproj)$`,
	)
	configFolder = anyOf(`(^|/)\.(github/workflows|circleci|ci)/`, `(^|/)(scripts?|bin)/(run[_-])?tests?$`)
)

func rankOf(file string) rank {
	name := path.Base(file)
	inTestFolder := sourceName.matches(name) && testFolder.matches(file)
	switch {
	case foreignPaths.matches(file) || disabledPaths.matches(file):
		return notTest
	case platformTests.matches(name):
		return maybeTest
	case testName.matches(name), inTestFolder && runsByFolder.matches(name):
		return namedTest
	case inTestFolder:
		return maybeTest
	}
	return notTest
}

// mayHoldTests includes all Rust files, whose tests live beside the code.
func mayHoldTests(file string) bool {
	isOwnRust := path.Ext(file) == ".rs" && !foreignPaths.matches(file)
	return isOwnRust || rankOf(file) != notTest
}

// isConfig reports whether a file can say which tests run, or what their failure means.
func isConfig(file string) bool {
	name := path.Base(file)
	looksLikeConfig := runnerConfig.matches(name) || buildConfig.matches(name) || configFolder.matches(file)
	return looksLikeConfig && !foreignPaths.matches(file)
}
