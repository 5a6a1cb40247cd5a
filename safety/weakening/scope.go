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
	steps          []*step
	// handicaps maps what a finding would say to the statements that show it.
	handicaps map[string][]*statement
	hasTests  bool
	// partner is the same scope in the other version.
	partner *scope
	allData map[string]bool
}

// step is a statement as part of a test.
type step struct {
	*statement
	// checks counts its assertions, rows the cases that it lists.
	checks, rows int
	// kept holds if the scope's partner has the same statement.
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
	f.open(nil, group, "", root).readBlock(root)
	for _, s := range f.scopes {
		s.findEarlyExits()
	}
	return f
}

// rustTestsIn returns the test modules and tests among a source file's other code.
func rustTestsIn(block *statement) (found []*statement) {
	for _, s := range block.children {
		if s.marked(rustTestModule) || s.marked(testMarks) {
			found = append(found, s)
		} else {
			found = append(found, rustTestsIn(s)...)
		}
	}
	return found
}

func (s *statement) marked(p pattern) bool {
	return p.in(s.bare) || slices.ContainsFunc(s.annotations, func(a *statement) bool { return p.in(a.bare) })
}

func (f *testFile) open(parent *scope, kind scopeKind, name string, header *statement) *scope {
	s := &scope{kind: kind, file: f, parent: parent, name: name, header: header, handicaps: map[string][]*statement{}}
	if parent != nil {
		s.fullName = parent.fullName + "\n" + name
	}
	isRedefinition := kind == test && strings.HasPrefix(strings.TrimPrefix(header.bare, "async "), "def ") && f.byName[s.fullName] != nil
	if isRedefinition {
		f.scopes[0].handicap(isShadowed, header)
	}
	for outer := parent; kind == test && outer != nil; outer = outer.parent {
		outer.hasTests = true
	}
	f.scopes, f.byName[s.fullName] = append(f.scopes, s), s
	return s
}

func (s *scope) handicap(what string, shownBy *statement) {
	s.handicaps[what] = append(s.handicaps[what], shownBy)
}

func (s *scope) readBlock(block *statement) {
	for i, child := range block.children {
		owner, body := s, child.bare
		if kind, name, rest, ok := s.definedBy(child); ok {
			// A name such as assertValid is no assertion, but a body on the same line may hold one.
			body = rest
			if kind != helper || !setUps.in(name) && !child.marked(setUps) {
				owner = s.file.open(s, kind, name, child)
			} else if name == "TestMain" && !runsTests(child, rest) {
				s.handicap(neverRuns, child)
			}
		}
		for _, annotation := range child.annotations {
			if !imports.in(child.bare) {
				owner.read(annotation, "")
			}
		}
		owner.read(child, body)
		owner.readBlock(child)
		if i > 0 && swallows(block.children[i-1], child) {
			s.handicap(isSwallowed, child)
		}
	}
}

// definedBy returns the scope that a statement opens, and its text after the name.
func (s *scope) definedBy(st *statement) (kind scopeKind, name, rest string, ok bool) {
	if groups, _, ok := titledTests.find(st.code); ok {
		return test, groups[0], st.bare, true
	}
	if groups, _, ok := titledGroups.find(st.code); ok && len(st.children) > 0 {
		return group, strings.TrimSuffix(groups[0], " do"), "", true
	}
	if groups, _, ok := classes.find(st.bare); ok {
		return group, groups[0], "", true
	}
	groups, rest, ok := functions.find(st.bare)
	if !ok && len(st.children)+len(st.annotations) > 0 && !notMethods.in(st.bare) {
		groups, rest, ok = methods.find(st.bare)
	}
	if !ok {
		return group, "", "", false
	}
	if st.marked(testMarks) || s.runsByName(groups[0]) {
		return test, groups[0], rest, true
	}
	return helper, groups[0], rest, true
}

// runsByName reports whether a function of this name, defined in s, is a test without being marked as one.
func (s *scope) runsByName(name string) bool {
	switch s.file.language {
	case "go":
		return goTests.in(name) && name != "TestMain"
	case "py":
		isCollected := s.parent == nil || strings.HasPrefix(s.name, "Test") || strings.Contains(s.header.bare, "(") || strings.Contains(s.name, "Mixin")
		return strings.HasPrefix(name, "test") && s.kind == group && isCollected
	case "java", "kt":
		return strings.HasPrefix(name, "test") && strings.Contains(s.header.bare, "TestCase")
	case "rs", "js", "cs":
		return false
	}
	return strings.HasPrefix(name, "test")
}

// read adds a statement to s. body is the part of it that may hold assertions.
func (s *scope) read(st *statement, body string) {
	next := &step{statement: st}
	s.steps = append(s.steps, next)
	if imports.in(st.bare) {
		body = ""
	}
	if next.checks = assertions.count(body); s.file.language == "sh" && shellAssertions.in(body) {
		next.checks = 1
	}
	if tableRows.in(st.bare) {
		next.rows = 1
	} else if st.items > 0 && tables.in(st.bare) {
		next.rows = st.items
	}
	s.findHandicaps(next)
}
