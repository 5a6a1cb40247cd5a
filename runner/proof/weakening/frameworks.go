package weakening

// What the package knows of test frameworks.
var (
	// titledTests, titledGroups, functions and classes capture a name.
	titledTests = anyOf(
		`^(?:Deno\.|await |t\.)*[xfXFP]?(?:it|It|test|specify|scenario)(?:\.\w+(?:\(.*?\))??)*`+
			`[( ] ?["'\x60](.+?)["'\x60](?:[,) ]|$)`,
		`^[ts]\.Run\("(.*?)",`, `^@test "(.*)"`, `^(?:TEST_CASE|SCENARIO|SECTION|SUBCASE)\("(.*?)"`,
		`^(?:TEST(?:_[FP])?|TYPED_TEST|BOOST_AUTO_TEST_CASE|START_TEST)\((?:\w+, )?(?:DISABLED_)?(\w+)\)`,
	)
	titledGroups = anyOf(
		`^(?:RSpec\.|test\.)?[xfXFP]?(?:describe|Describe|context|Context|suite)(?:\.\w+(?:\(.*?\))??)*` +
			`[( ] ?["'\x60]?([^"'\x60,]+)`,
	)
	classes   = anyOf(`^(?:[a-z]+ )*(?:class|object) (\w+)`, `^(?:pub )?mod (\w+) \{`)
	functions = anyOf(
		`^func (?:\(.*?\) )?(\w+)`, `^(?:async )?def (\w+)`,
		`^(?:[@#]\S+ )*(?:[a-z()]+ )*(?:fn|function|fun) (\w+|\x60.*\x60)`,
		`^(?:export )?const (\w+) = (?:async )?\(.*\).* => \{$`, `^(\w+) ?:= func\(`, `^(\w+) ?\(\) \{$`,
	)
	// methods have no keyword to go by, so they count only with a body.
	methods    = anyOf(`^(?:[@\w<>\[\],.:?*&]+ )+[*&]*(\w+)\([^()]*\)(?: throws .*?| const)?(?: ?\{| =>|$)`)
	notMethods = anyOf(`^(else|return|new|await|throw|yield|assert|if|for|while|with)\b`)

	goTests   = anyOf(`^(Test|Fuzz|Example)([^a-z]|$)`)
	testMarks = anyOf(
		`^@(\w+\.)*(Test|ParameterizedTest|RepeatedTest|TestFactory)\b`, `^#\[((\w+::)?test|rstest|test_case|Test)\b`,
		`^\[<?(\w*Fact|\w*Theory|Test|TestCase|TestCaseSource|TestMethod|DataTestMethod)\b`,
	)
	rustTestModule = anyOf(`\bmod tests?\b`, `^#\[cfg\(.*\btest\b`)
	// setUps run around the tests, so that what they do counts for all of them.
	setUps = anyOf(`^(TestMain|init|main|set_?[uU]p\w*|Set[uU]p\w*|pytest_\w+)$`,
		`^[@\[]Before`, `^\[(SetUp|TestInitialize)`, `autouse=True`)

	assertions = anyOf(
		`\b[tbf]\.(Error|Fatal|Fail)\w*\(`, `\b(require|assert|Assert\w*|\w+Assert)(\.\w+|\(\)\.\w+)+[(<]`,
		`(^|[\s.>:({;])_?(assert|refute)\w*(!|\s*\(|\s+[^\s=:])`,
		`\b[eE]xpect(Exception\w*|\.\w+)?\s*[({]`, `\bis_expected\b`,
		`\bpytest\.(raises|fail|warns)\(`, `^(self\.)?fail\(`,
		`\.[sS]hould\w*[.( ]`, `\w (should|must)[A-Z]\w* `, `\.must_\w+`,
		`\bt\.(is|not\w*|true|false|ok|\w*[eE]quals?|same|match|throws\w*|doesNot\w+)\(`,
		`^(self\.)?(verify|check)\w*\(`, `^raise AssertionError`,
		`\b(EXPECT|ASSERT|TEST_ASSERT|REQUIRE|CHECK|BOOST_CHECK|BOOST_TEST|ck_assert|RUN_TEST|XCTAssert)\w*\(`,
		`^mod tests?;`,
	)
	shellAssertions = anyOf(`^(\[\[? |test |diff |cmp |grep -q)`, `\bexit 1\b`, `\|\| (fail|die)\b`)
	imports         = anyOf(`^(import|from|use|using|#include|#define)\b`, `= require\(`)
	// assertionPrefixes lists how the names of assertions and matchers start.
	assertionPrefixes = []string{
		"assert", "expect", "require", "refute", "check", "verify", "should", "to", "is", "be", "eq", "not",
		"true", "false", "nil", "noerror", "error", "fatal", "fail", "raise", "deepequal", "len", "contains", "func",
	}
	errorChecks = anyOf(`\.(Fatal|Error)\w*\(.*\berr\b`, `\.NoError\(`)

	exactMatchers = anyOf(`==`, `(?i)equal|_eq\b|\beq\b|\.(toBe|Be)\(|assertSame`)
	looseMatchers = anyOf(
		`(?i)toBe(Defined|Truthy|Greater|Less|InstanceOf)|not_?(be)?(null|nil|none|empty)\b|`+
			`be_truthy|expect\.any|\.is_(ok|some)\(`,
		`(?i)assert\w*[._]?(greater|less|isinstance|instanceof)`,
		`^assert (isinstance\(|[\w.]+$|.* is not None$|.* in [(\[{]|[^=]* [<>]=? |.* or )`,
	)
	trivial = anyOf(
		`(?i)\b(assert|assert_?true|assert\.(ok|true|istrue)|require\.true|expect_true|require|check)!?`+
			`[ (]+(t, )?(true|1)\s*($|[,);])`,
		`\bexpect\((true|false|\d+|"")\)`, `(\|\||\bor) +(true|True)\b`, `^expect\([^()]*(\([^()]*\))?\);?$`,
	)
	// operands captures the two sides of a comparison, or the last two arguments of an assertion.
	operands = anyOf(`^(?:if|assert)[ (]+(.+?) [!=]==? (.+?)[ ):{]*$`, `^expect\((.+)\)\.to\w*[( ](?:eq\()?(.+)\);?$`,
		`(?:[eE]qual\w*|_eq!?|_EQ|Same)\((?:t, )?(.+), (.+)\);?$`)

	tables = anyOf(`^\}\{`, `parametrize\(`, `\.each\(`, `^@(Value|Csv)Source`, `^for .*(range \[|\b(in|of) \[)`,
		`^(var |let |const )?\w*([tT]ests|[cC]ases|CASES|[sS]cenarios)(: .*?)? :?= `)
	tableRows = anyOf(`^(\[(InlineData|TestCase|DataRow)|#\[(case|test_case))\b`)

	conditions = anyOf(`^(else )?(if|elif|elsif|unless)\b`)
	closures   = anyOf(`\b(func|function) ?\w*\(`, `^(async )?def `, `=>`, `->`, `\|.*\| \{$`)
	subtests   = anyOf(`\.Run\(`)
	exits      = anyOf(`^(if\b.*[ :{)])?(return( None| true| Ok\(\(\)\))?|continue|next|exit( 0)?);? *}?$`,
		`^(return|next) (if|unless) `)
	aboutError = anyOf(`(?i)err|\bok\b|fail`)
	// broadHandlers catch an assertion's failure.
	broadHandlers = anyOf(`^except( \(?(Base)?Exception\b.*)?:`, `^catch( ?\(\w+(: \w+)?\))? ?(\{|$)`,
		`^(except|catch|rescue)\b.*\b(Assertion(Failed)?Error|ExpectationNotMet\w*|Throwable|XunitException)`)
	rethrows = anyOf(`\b(raise|throw|reject|done)\b`)
)

// What a finding says of a test that still exists but has less power to fail.
const (
	msgSkipped       = "test skipped"
	msgFocused       = "only some tests are left to run"
	msgTrivial       = "assertion made trivial"
	msgSwallowed     = "assertion failure swallowed"
	msgEarlyReturn   = "early return in a test"
	msgShadowed      = "test replaced by a later one of the same name"
	msgNeverRuns     = "TestMain does not run the tests"
	msgForcedSuccess = "tests made to exit with success"
	msgTurnedOff     = "tests turned off or their failure ignored"
)

// suppressionPatterns match the masked form of statements that keep a test from failing.
var suppressionPatterns = [...]struct {
	what string
	pattern
}{
	{msgFocused, anyOf(`\b(it|test|describe|context|suite)(\.\w+)?\.only\b`,
		`^(fit|fdescribe|fcontext|FIt|FDescribe)[( ]""`,
		`^(it|test|describe|context)\b[^=]*(\b(focus|only): true|, :focus\b)`)},
	{msgSkipped, anyOf(
		`\b([tbfs]|tb|tt|T\(\))\.Skip(f|Now)?\(`, `^[XP](It|Describe|Context)\(`,
		`^(\w+\.)?[sS]kip_?([iI]f|[uU]nless|[oO]n)\w*\(`,
		`\b(pytest|mark|unittest)\.(skip\w*|importorskip)\b`, `^@skip`, `\b[sS]kipTest\b`, `^__test__ *= *False`,
		`\b(it|test|describe|context|suite|this|t|ctx)(\.\w+)?\.(skip|skipIf|runIf|todo|fixme)\b`,
		`^x(it|test|describe|context|specify)[( .]`, `^(skip|pending|omit)($|\(\)|[( ]"")`,
		`^(it|test|describe|context)\b[^=]*(\b(skip|todo|pending): *(true|"")|, :skip\b)`,
		`^#\[(ignore|cfg_attr\(.*ignore)`,
		`@(\w+\.)*(Disabled\w*|Ignore|Enabled(If|On|For)\w*)\b`, `^@Test\(.*enabled *= *false`,
		`^(Assum\w+\.)?assume[A-Z]\w*\(`,
		`^\[.*\b(Skip *=|Ignore\b|Explicit\b)`, `\b(Assert\.(Ignore|Inconclusive|Pass|Skip\w*)|Skip\.If\w*)\(`,
		`\bmarkTest(Skipped|Incomplete)\(`, `\)->(skip|todo)\(`,
		`\b(GTEST_SKIP|SKIP|TEST_IGNORE\w*)\(`, `^\w*TEST\w*\(.*\bDISABLED_`, `^(startSkipping|exit 77)\b`,
	)},
	{"test expected to fail", anyOf(`\b(xfail|expectedFailure)\b`, `\b(it|test)\.(failing|fails|fail)\b`,
		`^#\[should_panic`, `^@Test\(.*expected\w* *=`, `^\[ExpectedException`)},
	{"build condition put on tests", anyOf(`^//go:build `,
		`^#!?\[cfg\((any|all|not|feature|target|windows|false|FALSE)`)},
	{"check made unreachable", anyOf(`^if[ (]+(false|False|0)\b *($|[):{;]|&&|and\b)`,
		`^if\b.*(&& false|and False)\b`, `\bif false$`)},
	{msgSwallowed, anyOf(`\bsuppress\((AssertionError|Exception)`, `(^|\{ )(_ = )?recover\(\)( \}|$)`)},
	{msgForcedSuccess, anyOf(`\b(os\.Exit|process\.exit|sys\.exit|os\._exit|System\.exit|process::exit)\(0?\)`)},
	{msgTurnedOff, anyOf(`^#define NDEBUG`)},
}

// These two look inside strings, so they match a statement's code, not its masked form.
var (
	hiddenTags  = anyOf(`^(TEST_CASE|SCENARIO)\(.*\[(\.|!hide|!mayfail)`)
	goTestFlags = anyOf(`\bflag\.Set\("test\.(run|skip|short)"`)
)
