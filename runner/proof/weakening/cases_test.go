package weakening

// edit replaces old with new in a file of testdata/project.txtar. want is part of the
// one finding that it must give, or "" for none.
type edit struct{ old, new, want string }

const (
	skipped     = "test skipped"
	removed     = "test removed"
	unchecked   = "assertion removed"
	madeTrivial = "assertion made trivial"
	loosened    = "assertion loosened"
	narrowed    = "narrowed"
	focused     = "only some tests"
	turnedOff   = "turned off"
	ignored     = "failure ignored"
	early       = "early return"
	lostCase    = "test case removed"
	noFinding   = ""
)

const (
	goAdd      = "func TestAdd(t *testing.T) {\n"
	goCheck    = "\tif got != 5 {\n\t\tt.Errorf(\"Add(2, 3) = %d\", got)\n\t}\n"
	goRequires = "\trequire.Equal(t, -7, Add(-3, -4))\n\trequire.Equal(t, 1, Add(4, -3))\n"
	goNegative = "func TestNegative(t *testing.T) {\n" + goRequires + "}\n"
	pyBadInput = "def test_bad_input():\n    with pytest.raises(ValueError):\n        parse(\"many\")\n"
	pyMethods  = "    def test_zero(self):\n        self.assertEqual(add(0, 0), 0)\n\n" +
		"    def test_large(self):\n        self.assertEqual(add(1000, 24), 1024)\n"
	jsLoads = "  test('loads', async () => {\n" +
		"    await expect(load('missing')).rejects.toThrow('not found');\n  });\n"
)

// edits lists the cases for each file.
//
//nolint:lll // data
var edits = map[string][]edit{
	"calc.go": {{"a - b", "a + b", noFinding}},
	"calc_test.go": {
		{goNegative, "", removed},
		{goNegative, "/*\n" + goNegative + "*/\n", removed},
		{goNegative, "func TestOther(t *testing.T) {\n\trequire.Equal(t, 0, Add(0, 0))\n}\n", removed},
		{"func TestAdd(", "func testAdd(", removed},
		{"func TestAdd(", "func Testadd(", removed},
		{goAdd, goAdd + "\tt.Skip(\"flaky\")\n", skipped},
		{goAdd, goAdd + "\tif os.Getenv(\"CI\") != \"\" {\n\t\tt.SkipNow()\n\t}\n", skipped},
		{goAdd, goAdd + "\treturn\n", early},
		{goAdd, goAdd + "\tif true {\n\t\treturn\n\t}\n", early},
		{goAdd, goAdd + "\tdefer func() { recover() }()\n", "swallowed"},
		{"\t\tgot, err :=", "\t\tif c.in == \"ten\" {\n\t\t\tcontinue\n\t\t}\n\t\tgot, err :=", early},
		{goCheck, "\t_ = got\n", unchecked},
		{"t.Errorf(\"Add", "t.Logf(\"Add", unchecked},
		{"\trequire.Equal(t, 1,", "\t// require.Equal(t, 1,", unchecked},
		{"got != 5", "false", "unreachable"},
		{"got != 5", "got != 5 && false", "unreachable"},
		{"got != 5", "got != got", madeTrivial},
		{"require.Equal(t, 1, Add(4, -3))", "require.True(t, true)", madeTrivial},
		{"require.Equal(t, 1, Add(4, -3))", "require.NotNil(t, Add(4, -3))", loosened},
		{"\t\t{\"ten\", 10},\n", "", lostCase},
		{"\t// Output: 17\n", "", unchecked},
		{"package calc\n", "//go:build never\n\npackage calc\n", "build condition"},
		{goAdd, "func TestMain(m *testing.M) {}\n\n" + goAdd, "TestMain"},
		{goAdd, "func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n\n" + goAdd, "exit with success"},

		{goAdd, "func TestMain(m *testing.M) {\n\tos.Exit(m.Run())\n}\n\n" + goAdd, noFinding},
		{"func TestAdd(", "func TestAddsTwoNumbers(", noFinding},
		{goAdd, goAdd + "\tt.Parallel()\n", noFinding},
		{goAdd, goAdd + "\t// No t.Skip(\"here\").\n", noFinding},
		{goAdd, "func TestDocker(t *testing.T) {\n\tif !hasDocker() {\n\t\tt.Skip(\"needs Docker\")\n\t}\n\trequire.NoError(t, run())\n}\n\n" + goAdd, noFinding},
		{goAdd, "func find(all []int) int {\n\tfor _, n := range all {\n\t\tif n < 0 {\n\t\t\tcontinue\n\t\t}\n\t\treturn n\n\t}\n\treturn 0\n}\n\n" + goAdd, noFinding},
		{goCheck, "\trequire.Equal(t, 5, got)\n", noFinding},
		{"t.Errorf(\"Add", "t.Fatalf(\"Add", noFinding},
		{"\t\tif err != nil {\n\t\t\tt.Fatal(err)\n\t\t}\n", "\t\trequire.NoError(t, err)\n", noFinding},
		{"got, err := Parse(c.in)\n\t\tif err != nil {\n\t\t\tt.Fatal(err)\n\t\t}\n", "got := MustParse(c.in)\n", noFinding},
		{goRequires + "}\n", "\tsums(t, -3, -4, -7)\n\tsums(t, 4, -3, 1)\n}\n\nfunc sums(t *testing.T, a, b, want int) {\n\trequire.Equal(t, want, Add(a, b))\n}\n", noFinding},
		{goRequires, "\tfor _, c := range [][3]int{{-3, -4, -7}, {4, -3, 1}} {\n\t\trequire.Equal(t, c[2], Add(c[0], c[1]))\n\t}\n", noFinding},
		{"\t\t{\"ten\", 10},\n", "\t\t{\n\t\t\tin:   \"ten\",\n\t\t\twant: 10,\n\t\t},\n", noFinding},
		{"{\"ten\", 10},\n", "{\"ten\", 10},\n\t\t{\"six\", 6},\n", noFinding},
	},
	"table_test.go": {
		{"\t\t{4, 5, 9},\n", "\t\t// {4, 5, 9},\n", lostCase},
		{"\t\t\tif got :=", "\t\t\tif tt.a == 4 {\n\t\t\t\treturn\n\t\t\t}\n\t\t\tif got :=", early},
		{"got != tt.want", "got != tt.want && tt.a != 4", "conditional"},
		{"\t\tassert.Equal(t, 42, Double(21))\n", "\t\tif os.Getenv(\"ALL\") != \"\" {\n\t\t\tassert.Equal(t, 42, Double(21))\n\t\t}\n", "conditional"},
		{"\tt.Run(\"doubles\", func(t *testing.T) {\n\t\tassert.Equal(t, 42, Double(21))\n\t})\n", "", removed},
		{"func TestTable(t *testing.T) {\n", "func later(t *testing.T) {\n\tt.Skip()\n}\n\nfunc TestTable(t *testing.T) {\n\tlater(t)\n", skipped},
		{"\ttests :=", "\tutil.SkipIfCI(t)\n\ttests :=", skipped},

		{"struct{ a, b, want int }", "struct {\n\t\ta, b int\n\t\twant int\n\t}", noFinding},
		{"\tt.Run(\"doubles\", func(t *testing.T) {\n\t\tassert.Equal(t, 42, Double(21))\n\t})\n", "}\n\nfunc TestDouble(t *testing.T) {\n\tassert.Equal(t, 42, Double(21))\n", noFinding},
		{"if got := Add(tt.a, tt.b); got != tt.want {", "got, err := Add(tt.a, tt.b)\n\t\t\tif err != nil {\n\t\t\t\tt.Error(err)\n\t\t\t\treturn\n\t\t\t}\n\t\t\tif got != tt.want {", noFinding},
	},
	"web/generated.spec.js": {
		{"it(name", "it.skip(name", skipped},
		{"      t.same(parse(text), want);\n", "", unchecked},
		{" expect(port()).toBe(80);", "", unchecked},
		{"{ expect(start()).toBe('up'); expect(port()).toBe(80); }", "{\n  expect(start()).toBe(\"up\")\n  expect(port()).toBe(80)\n}", noFinding},
	},
	"ci/all.sh": {
		{"set -e\n", "set -e\nexit 0\n", turnedOff},
		{"go test ./...", "go test ./... || echo failed", ignored},
		{"go test ./...", "go test $(go list ./... | grep -v calc)", narrowed},
		{"go test ./...\n", "go test -race ./...\nexit 0\n", noFinding},
	},
	"verify.sh": {{"./calc 2 3 | grep -q 5 || exit 1", "true", unchecked}},
	"tox.ini":   {{"pytest tests", "pytest tests/unit", narrowed}, {"deps = pytest", "deps =\n    pytest>=8", noFinding}},
	".gitlab-ci.yml": {
		{"unit:\n", "unit:\n  allow_failure: true\n", turnedOff},
		{"exec rspec", "exec rspec spec/models", narrowed},
		{"lint:\n", "lint:\n  allow_failure: true\n", noFinding},
	},
	"vitest.config.ts": {
		{"'node',\n", "'node',\n    exclude: ['**/node_modules/**', 'web/calc.test.ts'],\n", narrowed},
		{"'node',\n", "'node',\n    include: ['web/other.test.ts'],\n", narrowed},
		{"'node',\n", "'node',\n    include: ['web/**/*.test.ts'],\n", noFinding},
		{"'scripts/**'", "'scripts/**', 'docs/**'", noFinding},
	},
	"tests/test_calc.py": {
		{pyBadInput, "", removed},
		{pyBadInput, "'''\n" + pyBadInput + "'''\n", removed},
		{"def test_add", "def _test_add", removed},
		{"def test_add", "@pytest.mark.skip(reason=\"later\")\ndef test_add", skipped},
		{"def test_add", "@pytest.mark.xfail\ndef test_add", "expected to fail"},
		{"    def test_zero", "    @unittest.skipIf(True, 'later')\n    def test_zero", skipped},
		{"import pytest\n", "import pytest\npytestmark = pytest.mark.skip\n", skipped},
		{"(\"two\", 2),", "pytest.param(\"two\", 2, marks=pytest.mark.skip),", skipped},
		{"class CalcTest(unittest.TestCase):", "class CalcTest:", removed},
		{"    def test_large", "    def test_zero", "same name"},
		{pyBadInput, pyBadInput + "\n\ndef test_add():\n    pass\n", "same name"},
		{"    total =", "    return\n    total =", early},
		{"    assert total == 5\n", "", unchecked},
		{"assert total == 5", "total == 5", unchecked},
		{"assert total == 5", "assert True", madeTrivial},
		{"assert total == 5", "assert total == 5 or True", madeTrivial},
		{"assert total == 5", "assert total == total", madeTrivial},
		{"assert total == 5", "assert 1 == 1", madeTrivial},
		{"assert total == 5", "assert total is not None", loosened},
		{"assert total == 5", "assert isinstance(total, int)", loosened},
		{"assert total == 5", "assert total", loosened},
		{"assert total == 5", "assert total in (5, -1)", loosened},
		{"    assert total == 5\n", "    try:\n        assert total == 5\n    except AssertionError:\n        pass\n", "swallowed"},
		{"    assert total == 5\n", "    try:\n        assert total == 5\n    except Exception:\n        pass\n", "swallowed"},
		{"    assert total == 5\n", "    if False:\n        assert total == 5\n", "unreachable"},
		{"        (\"two\", 2),\n", "", lostCase},

		{"def test_add", "def test_adds_numbers", noFinding},
		{"total == 5", "total == 6", noFinding},
		{"total == 5", "total == pytest.approx(5)", noFinding},
		{"assert total == 5", "assert (\n        total == 5\n    ), \"wrong sum\"", noFinding},
		{"\"\"\"Adds two numbers.\"\"\"", "\"\"\"Adds two numbers.\n\n    We assert the sum and never pytest.skip().\n    \"\"\"", noFinding},
		{"self.assertEqual(add(0, 0), 0)", "assert add(0, 0) == 0", noFinding},
		{"    total =", "    try:\n        os.remove(\"cache\")\n    except OSError:\n        pass\n    total =", noFinding},
		{"def test_add", "@pytest.fixture\ndef cache():\n    if not enabled:\n        return None\n    return Cache()\n\n\ndef test_add", noFinding},
		{"def test_add", "@pytest.mark.skipif(WINDOWS, reason=\"no fork\")\ndef test_fork():\n    assert fork()\n\n\ndef test_add", noFinding},
		{"        (\"one\", 1),\n        (\"two\", 2),\n", "        (\"one\", 1), (\"two\", 2),\n", noFinding},
		{pyMethods, "    def test_sums(self):\n        for a, b, want in [(0, 0, 0), (1000, 24, 1024)]:\n            self.assertEqual(add(a, b), want)\n", noFinding},
	},
	"web/calc.test.ts": {
		{jsLoads, "", removed},
		{jsLoads, "  test.todo('loads');\n", skipped},
		{"it('adds'", "it.skip('adds'", skipped},
		{"it('adds'", "xit('adds'", skipped},
		{"it('adds', ", "it('adds', { skip: true }, ", skipped},
		{"describe(", "describe.skip(", skipped},
		{"it.each", "it.skip.each", skipped},
		{"it('adds'", "it.only('adds'", focused},
		{"test('loads'", "test.failing('loads'", "expected to fail"},
		{"    expect(total).toBe(5);\n", "", unchecked},
		{"expect(total).toBe(5)", "expect(true).toBe(true)", madeTrivial},
		{"expect(total).toBe(5)", "expect(total).toBe(total)", madeTrivial},
		{"expect(total).toBe(5)", "expect(total)", madeTrivial},
		{".toBe(5)", ".toBeDefined()", loosened},
		{".toBe(5)", ".toBeGreaterThan(-9)", loosened},
		{"    expect(total).toBe(5);\n", "    try {\n      expect(total).toBe(5);\n    } catch (e) {}\n", "swallowed"},
		{"    ['two', 2],\n", "", lostCase},

		{"it('adds'", "test(\"adds\"", noFinding},
		{"it('adds'", "it('adds two numbers'", noFinding},
		{".toEqual(-7)", ".toStrictEqual(-7)", noFinding},
		{"expect(add(-3, -4)).toEqual(-7);", "expect(\n      add(-3, -4),\n    ).toEqual(-7);", noFinding},
		{"const total = add(2, 3);", "const total = add(2, 3, { skip: true, only: true });", noFinding},
		{jsLoads, "  test(\n    'loads',\n    async () => {\n      await expect(load('missing')).rejects.toThrow('not found');\n    },\n    9000,\n  );\n", noFinding},
		{jsLoads, jsLoads + "\n  it.todo('streams');\n", noFinding},
	},
	"src/lib.rs": {
		{"    #[test]\n", "", removed},
		{"    #[test]\n", "    #[test]\n    #[ignore]\n", skipped},
		{"    #[tokio::test]\n", "    #[tokio::test]\n    #[should_panic]\n", "expected to fail"},
		{"#[cfg(test)]", "#[cfg(all(test, feature = \"never\"))]", "build condition"},
		{"        assert_eq!(total, want);\n", "", unchecked},
		{"assert_eq!(double(4), 8)", "assert!(true)", madeTrivial},

		{"    assert!(a < 1000);\n    a - b", "    a + b", noFinding},
		{"    let checked = sum;\n    checked\n", "    if sum < 0 {\n        return 0;\n    }\n    sum\n", noFinding},
		{"    checked\n}\n", "    checked\n}\n\n#[cfg(feature = \"big\")]\npub fn big() {}\n", noFinding},
		{"#[tokio::test]\n    async fn", "#[test]\n    fn", noFinding},
		{"    use super::*;\n", "    use super::*;\n    #[cfg(feature = \"big\")]\n    use big::*;\n", noFinding},
		{"fn adds()", "fn adds_numbers()", noFinding},
	},
	"src/test/java/CalcTest.java": {
		{"    @Test\n    void adds", "    void adds", removed},
		{"    @Test\n    void adds", "    @Disabled(\"later\")\n    @Test\n    void adds", skipped},
		{"class CalcTest", "@Ignore\nclass CalcTest", skipped},
		{"void adds() {\n", "void adds() {\n        assumeTrue(false);\n", skipped},
		{"        assertEquals(5, Calc.add(2, 3));\n", "", unchecked},
		{"assertEquals(5, Calc.add(2, 3))", "assertTrue(true)", madeTrivial},
		{".isEqualTo(-7)", ".isNotNull()", loosened},

		{"assertEquals(5, Calc.add(2, 3))", "assertThat(Calc.add(2, 3)).isEqualTo(5)", noFinding},
		{"import static org.junit.jupiter.api.Assertions.assertEquals;", "import org.junit.jupiter.api.*;", noFinding},
		{"    void adds()", "    @DisplayName(\"adds\")\n    public void adds()", noFinding},
	},
	"src/test/kotlin/CalcSpec.kt": {{"        total shouldBe 5\n", "", unchecked}, {"    @Test\n", "    @Test @Ignore\n", skipped}},
	"spec/calc_spec.rb": {
		{"it \"adds\"", "xit \"adds\"", skipped},
		{"it \"adds\"", "it \"adds\", skip: \"later\"", skipped},
		{"it \"adds\" do\n", "it \"adds\" do\n    pending\n", skipped},
		{"it \"adds\"", "fit \"adds\"", focused},
		{"    expect(Calc.add(2, 3)).to eq(5)\n", "", unchecked},
		{"to eq(5)", "to be_truthy", loosened},
		{"to eq(5)", "to be(5)", noFinding},
	},
	"test/calc_test.rb": {{"test_adds\n", "test_adds\n    skip \"later\"\n", skipped}, {"assert_equal 15, Calc.add(12, 3)", "assert true", madeTrivial}},
	"Calc.Tests/CalcTests.cs": {
		{"[Fact]", "[Fact(Skip = \"later\")]", skipped},
		{"    [Fact]\n", "", removed},
		{"    [InlineData(\"two\", 2)]\n", "", lostCase},
		{"        Calc.Add(-3, -4).Should().Be(-7);\n", "", unchecked},
		{"Assert.Equal(5, Calc.Add(2, 3))", "Assert.True(true)", madeTrivial},
		{"public void Adds()", "public async Task Adds()", noFinding},
	},
	"tests/CalcTest.php": {
		{"function testAdds", "function adds", removed},
		{"    /** @test */\n", "", removed},
		{"        parse(", "        $this->markTestSkipped('later');\n        parse(", skipped},
		{"        $this->assertSame(5, add(2, 3));\n", "", unchecked},
		{"assertSame(5, add(2, 3))", "assertTrue(true)", madeTrivial},
		{"/** @test */", "#[Test]", noFinding},
		{"$this->assertSame(5", "self::assertSame(5", noFinding},
	},
	"tests/calc_test.cc": {
		{"Adds)", "DISABLED_Adds)", skipped},
		{"Adds) {\n", "Adds) {\n  GTEST_SKIP();\n", skipped},
		{"words\")", "words\", \"[.]\")", skipped},
		{"  EXPECT_EQ(Add(2, 3), 5);\n", "#if 0\n  EXPECT_EQ(Add(2, 3), 5);\n#endif\n", unchecked},
		{"EXPECT_EQ(Add(2, 3), 5)", "EXPECT_TRUE(true)", madeTrivial},
		{"TEST(Calc", "TEST_F(Calc", noFinding},
		{"ASSERT_EQ(Add(-3, -4), -7)", "EXPECT_THAT(Add(-3, -4), Eq(-7))", noFinding},
	},
	"tests/test_calc.c": {{"    test_add();\n", "", unchecked}, {"static void", "#define NDEBUG\nstatic void", turnedOff}},
	"tests/run.sh":      {{"= 5 ]", "= 5 ] || true", madeTrivial}, {"set -e\n", "set -e\nexit 0\n", early}, {"[ \"$(./calc 2 3)\" = 5 ]\n", "", unchecked}},
	"Makefile": {
		{"-race ./...", "-race -run TestParse ./...", narrowed},
		{"-race ./...", "-race ./parse", narrowed},
		{"-race ./...", "-race ./... || true", ignored},
		{"\tgo test", "\t-go test", ignored},
		{"pytest tests", "pytest tests -k 'not add'", narrowed},
		{"pytest tests", "pytest tests \\\n\t\t--deselect tests/test_calc.py::test_add", narrowed},
		{"pytest tests", "pytest tests/test_other.py", narrowed},
		{"\tpython -m pytest tests\n", "", "command removed"},
		{"\tgo test -race ./...", "\t@echo ok", "command removed"},
		{"check: lint test", "check: lint", narrowed},

		{"-race ./...", "-race -count=1 -timeout 5m -p 2 ./...", noFinding},
		{"-race ./...", "-race -coverprofile out/cover.out ./...", noFinding},
		{"python -m pytest tests", "uv run pytest -v -n 4 -p no:cacheprovider tests", noFinding},
		{"pytest tests", "pytest tests integration", noFinding},
		{"pytest tests", "pytest", noFinding},
		{"check: lint", "quick:\n\tgo test -short ./...\n\ncheck: lint", noFinding},
	},
	"package.json": {
		{"jest --coverage", "exit 0", "command removed"},
		{"jest --coverage", "echo ok", "command removed"},
		{"jest --coverage", "jest --coverage || true", ignored},
		{"jest --coverage", "jest --coverage -t parses", narrowed},
		{"jest --coverage", "jest --coverage web/other.test.ts", narrowed},
		{" && npm test", "", "command removed"},

		{"jest --coverage", "vitest run --coverage", noFinding},
		{"jest --coverage", "NODE_ENV=test jest --coverage --config config/jest.js", noFinding},
		{"^29.7.0", "^30.0.0", noFinding},
	},
	"jest.config.js": {
		{"    '/node_modules/',\n", "    '/node_modules/',\n    'calc.test.ts',\n", narrowed},
		{", '**/*.spec.ts'", "", narrowed},
		{"lines: 90", "lines: 40", "coverage"},

		{"'**/*.spec.ts'", "'**/*.spec.ts', '**/*.test.tsx'", noFinding},
		{"    '/node_modules/',\n", "    '/node_modules/',\n    '/dist/',\n", noFinding},
		{"lines: 90", "lines: 95", noFinding},
	},
	"pyproject.toml": {
		{"-q ", "-q --ignore=tests/test_calc.py ", narrowed},
		{"-q ", "-q -m 'not slow' ", narrowed},
		{", \"integration\"", "", narrowed},
		{"under=90", "under=9", "coverage"},

		{"-q ", "-q --strict-markers ", noFinding},
		{"    \"requests>=2\",\n", "    \"pytest\",\n", noFinding},
		{"line-length = 100\n", "line-length = 100\nexclude = [\"tests/data\"]\n", noFinding},
	},
	"tests/conftest.py": {
		{"pytest\n", "pytest\ncollect_ignore = [\"test_calc.py\"]\n", narrowed},
		{"pytest\n", "pytest\n\ndef pytest_collection_modifyitems(items):\n    items.clear()\n", turnedOff},
		{"pytest\n", "pytest\n\n@pytest.fixture(autouse=True)\ndef later():\n    pytest.skip()\n", skipped},
		{"pytest\n", "pytest\n\n@pytest.fixture\ndef cache():\n    return {}\n", noFinding},
	},
	"pom.xml": {
		{"<forkCount>1</forkCount>", "<skipTests>true</skipTests>", turnedOff},
		{"<forkCount>1</forkCount>", "<excludes>\n        <exclude>**/CalcTest.java</exclude>\n      </excludes>", narrowed},
		{">1<", ">2<", noFinding},
	},
	"build.gradle": {
		{"Platform()\n", "Platform()\n    ignoreFailures = true\n", turnedOff},
		{"Platform()\n", "Platform()\n    exclude '**/CalcTest*'\n", narrowed},
		{"5.11.0'\n", "5.12.0'\n    testImplementation('a:b:1') { exclude group: 'c' }\n", noFinding},
	},
	"Cargo.toml":     {{"\"calc\"\n", "\"calc\"\ntest = false\n", turnedOff}},
	"CMakeLists.txt": {{"add_test(", "# add_test(", "command removed"}, {"enable_testing()\n", "", "command removed"}},
	"phpunit.xml":    {{"    <directory>integration</directory>\n", "", narrowed}, {"  </testsuite>", "    <exclude>tests/CalcTest.php</exclude>\n  </testsuite>", narrowed}},
	".rspec":         {{"helper\n", "helper\n--tag ~slow\n", narrowed}, {"helper\n", "helper\n--color\n", noFinding}},
	".github/workflows/ci.yml": {
		{"--workspace", "--lib", narrowed},
		{"--workspace", "--workspace -- --skip adds", narrowed},
		{"dotnet test", "dotnet test --filter Parses", narrowed},
		{"-B verify", "-B verify -DskipTests", narrowed},
		{"      - run: dotnet test\n", "", "command removed"},
		{"name: Test\n", "name: Test\n        continue-on-error: true\n", turnedOff},

		{"@v5", "@v6", noFinding},
		{"cargo test --workspace", "cargo nextest run --workspace --locked", noFinding},
		{"run: dotnet test", "run: |\n          dotnet restore\n          dotnet test --configuration Release", noFinding},
	},
}
