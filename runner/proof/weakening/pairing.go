package weakening

import "strings"

// change is the two versions of a test file.
type change struct{ before, after *testFile }

// stillRuns reports whether the file exists on both sides, and is as likely to run as it was.
func (c change) stillRuns() bool {
	return c.before.path != "" && c.after.path != "" && c.after.rank >= c.before.rank
}

// pair gives each old scope its counterpart: the one of the same name in the same file, else
// anywhere in the patch, else a similar one that took its place.
func pair(changes []change) {
	for _, c := range changes {
		if c.stillRuns() {
			same := []change{c}
			pairBy(same, func(s *scope) string { return s.fullName + "\n" + s.fingerprint() })
			pairBy(same, func(s *scope) string { return s.fullName })
		}
	}
	pairBy(changes, func(s *scope) string { return s.name + "\n" + s.fingerprint() })
	for _, c := range changes {
		if c.stillRuns() {
			pairRenamed(c)
		}
	}
	// Two unrelated tests may share a title such as "works".
	pairByIf(changes, func(s *scope) string { return s.name }, areSimilar)
	for _, c := range changes {
		for _, s := range c.before.scopes {
			s.markKeptStatements()
		}
	}
}

func pairBy(changes []change, identify func(*scope) string) {
	pairByIf(changes, identify, func(_, _ *scope) bool { return true })
}

func pairByIf(changes []change, identify func(*scope) string, fits func(before, after *scope) bool) {
	type identity struct {
		kind scopeKind
		name string
	}
	free := map[identity][]*scope{}
	for _, c := range changes {
		for _, s := range c.after.scopes {
			if s.counterpart == nil && s.file.path != "" {
				id := identity{s.kind, identify(s)}
				free[id] = append(free[id], s)
			}
		}
	}
	for _, c := range changes {
		for _, s := range c.before.scopes {
			if s.counterpart != nil || s.file.path == "" {
				continue
			}
			id := identity{s.kind, identify(s)}
			found := free[id]
			if len(found) == 0 {
				continue
			}
			runs := s.kind == helper || found[0].file.rank >= s.file.rank
			if runs && fits(s, found[0]) {
				s.counterpart, found[0].counterpart, free[id] = found[0], s, found[1:]
			}
		}
	}
}

// pairRenamed pairs the unpaired tests that follow the same paired scope, in order.
func pairRenamed(c change) {
	following := map[*scope][]*scope{}
	var anchor *scope
	for _, s := range c.after.scopes {
		if s.counterpart != nil {
			anchor = s.counterpart
		} else if s.kind == test {
			following[anchor] = append(following[anchor], s)
		}
	}
	anchor = nil
	for _, s := range c.before.scopes {
		if s.counterpart != nil {
			anchor = s
		} else if next := following[anchor]; s.kind == test && len(next) > 0 && areSimilar(s, next[0]) {
			s.counterpart, next[0].counterpart, following[anchor] = next[0], s, next[1:]
		}
	}
}

func (s *scope) fingerprint() string {
	var keys strings.Builder
	for _, st := range s.statements {
		if st.statement != s.header {
			keys.WriteString(st.key + "\n")
		}
	}
	return keys.String()
}

// areSimilar reports whether at least two thirds of an old scope's terms are in a new one.
func areSimilar(before, after *scope) bool {
	had, has := before.terms(), after.terms()
	shared := 0
	for item := range had {
		if has[item] {
			shared++
		}
	}
	return shared*3 >= len(had)*2
}

func (s *scope) markKeptStatements() {
	if s.counterpart == nil {
		return
	}
	free := map[string][]*testStatement{}
	for _, st := range s.counterpart.statements {
		free[st.key] = append(free[st.key], st)
	}
	for _, st := range s.statements {
		if same := free[st.key]; len(same) > 0 {
			st.kept, same[0].kept, free[st.key] = true, true, same[1:]
		}
	}
}
