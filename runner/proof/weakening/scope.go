package weakening

import (
	"slices"
	"strings"
)

type scopeKind int

const (
	group scopeKind = iota // a file, class, module or describe block
	test
	helper
)

// scope is a named part of one version of a test file, with the statements directly in it.
type scope struct {
	kind   scopeKind
	file   *testFile
	parent *scope
	// name is its own; fullName has those of the scopes around it too.
	name, fullName string
	header         *statement
	statements     []*testStatement
	// suppressions holds the statements that keep the scope from failing, by the finding's message.
	suppressions map[string][]*statement
	hasTests     bool
	// counterpart is the same scope in the other version.
	counterpart *scope
	allTerms    map[string]bool
}

// testStatement is a statement as part of a test.
type testStatement struct {
	*statement
	// checks counts its assertions, rows the cases that it lists.
	checks, rows int
	// kept is set if the scope's counterpart has the same statement.
	kept bool
}

// testFile is one version of a file. Its first scope is the file as a whole.
type testFile struct {
	path     string
	language language
	rank     rank
	scopes   []*scope
	byName   map[string]*scope
}

func readTestFile(path, text string) *testFile {
	f := &testFile{path: path, language: languageOf(path), rank: rankOf(path), byName: map[string]*scope{}}
	root := &statement{}
	if mayHoldTests(path) {
		root = readSource(path, text).outline(false)
	}
	if f.language == "rs" && f.rank == notTest {
		f.rank = namedTest
		root.children = rustTestsIn(root)
	}
	f.openScope(nil, group, "", root).readBlock(root)
	for _, s := range f.scopes {
		s.findEarlyExits()
	}
	return f
}

// rustTestsIn returns the test modules and tests among a source file's other code.
func rustTestsIn(block *statement) (found []*statement) {
	for _, s := range block.children {
		if s.isMarked(rustTestModule) || s.isMarked(testMarks) {
			found = append(found, s)
		} else {
			found = append(found, rustTestsIn(s)...)
		}
	}
	return found
}

func (s *statement) isMarked(p pattern) bool {
	return p.matches(s.masked) ||
		slices.ContainsFunc(s.annotations, func(a *statement) bool { return p.matches(a.masked) })
}

func (f *testFile) openScope(parent *scope, kind scopeKind, name string, header *statement) *scope {
	s := &scope{
		kind: kind, file: f, parent: parent, name: name, header: header,
		suppressions: map[string][]*statement{},
	}
	if parent != nil {
		s.fullName = parent.fullName + "\n" + name
	}
	isDef := hasAnyPrefix(header.masked, "def ", "async def ")
	if kind == test && isDef && f.byName[s.fullName] != nil {
		f.scopes[0].addSuppression(msgShadowed, header)
	}
	for outer := parent; kind == test && outer != nil; outer = outer.parent {
		outer.hasTests = true
	}
	f.scopes, f.byName[s.fullName] = append(f.scopes, s), s
	return s
}

func (s *scope) addSuppression(what string, shownBy *statement) {
	s.suppressions[what] = append(s.suppressions[what], shownBy)
}

func (s *scope) readBlock(block *statement) {
	for i, child := range block.children {
		owner, body := s, child.masked
		if kind, name, rest, ok := s.definedBy(child); ok {
			// A name such as assertValid is no assertion, but a body on the same line may hold one.
			body = rest
			if kind != helper || !isSetUp(name, child) {
				owner = s.file.openScope(s, kind, name, child)
			} else if name == "TestMain" && !runsTests(child, rest) {
				s.addSuppression(msgNeverRuns, child)
			}
		}
		for _, annotation := range child.annotations {
			if !imports.matches(child.masked) {
				owner.read(annotation, "")
			}
		}
		owner.read(child, body)
		owner.readBlock(child)
		if i > 0 && swallows(block.children[i-1], child) {
			s.addSuppression(msgSwallowed, child)
		}
	}
}

func isSetUp(name string, header *statement) bool {
	return setUps.matches(name) || header.isMarked(setUps)
}

// definedBy returns the scope that a statement opens, and its text after the name.
func (s *scope) definedBy(st *statement) (kind scopeKind, name, rest string, ok bool) {
	if groups, _, ok := titledTests.find(st.code); ok {
		return test, groups[0], st.masked, true
	}
	if groups, _, ok := titledGroups.find(st.code); ok && len(st.children) > 0 {
		return group, strings.TrimSuffix(groups[0], " do"), "", true
	}
	if groups, _, ok := classes.find(st.masked); ok {
		return group, groups[0], "", true
	}
	groups, rest, ok := functions.find(st.masked)
	if !ok && len(st.children)+len(st.annotations) > 0 && !notMethods.matches(st.masked) {
		groups, rest, ok = methods.find(st.masked)
	}
	if !ok {
		return group, "", "", false
	}
	if st.isMarked(testMarks) || s.runsByName(groups[0]) {
		return test, groups[0], rest, true
	}
	return helper, groups[0], rest, true
}

// runsByName reports whether a function of this name, defined in s, is a test without being marked as one.
func (s *scope) runsByName(name string) bool {
	switch s.file.language {
	case "go":
		return goTests.matches(name) && name != "TestMain"
	case "py":
		isCollected := s.parent == nil || strings.HasPrefix(s.name, "Test") ||
			strings.Contains(s.header.masked, "(") || strings.Contains(s.name, "Mixin")
		return strings.HasPrefix(name, "test") && s.kind == group && isCollected
	case "java", "kt":
		return strings.HasPrefix(name, "test") && strings.Contains(s.header.masked, "TestCase")
	case "rs", "js", "cs":
		return false
	}
	return strings.HasPrefix(name, "test")
}

// read adds a statement to s. body is the part of it that may hold assertions.
func (s *scope) read(st *statement, body string) {
	next := &testStatement{statement: st}
	s.statements = append(s.statements, next)
	if imports.matches(st.masked) {
		body = ""
	}
	if next.checks = assertions.count(body); s.file.language == "sh" && shellAssertions.matches(body) {
		next.checks = 1
	}
	if tableRows.matches(st.masked) {
		next.rows = 1
	} else if st.items > 0 && tables.matches(st.masked) {
		next.rows = st.items
	}
	s.findSuppressions(next)
}
