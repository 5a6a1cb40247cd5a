package safety

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/spell"
)

const (
	// unconfinedName stands in a pattern for a Shell call that asks to leave the sandbox.
	unconfinedName  = "Unconfined"
	maxPatternBytes = 1024
)

// patternNames returns all that a pattern can name, apart from the tools of MCP servers.
func patternNames() []string { return append(call.ToolNames(), unconfinedName, call.ReadDir) }

// takesArgument reports whether calls of this name have a command, path, URL or host for a glob to match.
func takesArgument(name string) bool {
	nature := call.NatureOf(call.CanonicalName(name))
	return !nature.IsInert() && nature != call.Delegates
}

// pattern is an entry of always_allow or always_deny: Name, Na*e or Name(glob).
type pattern struct {
	text string
	tool globs
	// argument is nil if the pattern has no brackets. source is what it was compiled from.
	argument globs
	source   string
}

func parsePatterns(key string, texts []string, allows bool) ([]pattern, error) {
	patterns := make([]pattern, len(texts))
	for i, text := range texts {
		var err error
		if patterns[i], err = parsePattern(text, allows); err != nil {
			return nil, fmt.Errorf("%s pattern %q: %w", key, brief(text), err)
		}
	}
	return patterns, nil
}

func parsePattern(text string, allows bool) (pattern, error) {
	p := pattern{text: strings.TrimSpace(text)}
	if len(text) > maxPatternBytes {
		return p, fmt.Errorf("it is over the limit of %d bytes; split it into several", maxPatternBytes)
	}
	name, argument, bracketed := strings.Cut(p.text, "(")
	name = strings.TrimSpace(name)
	var err error
	if p.tool, err = compileToolName(name); err != nil || !bracketed {
		return p, err
	}
	argument, closed := strings.CutSuffix(argument, ")")
	switch argument = strings.TrimSpace(argument); {
	case !closed || argument == "":
		return p, fmt.Errorf("write %s or %s(glob)", name, name)
	case argument == "*":
		return p, nil
	case !slices.ContainsFunc(patternNames(), func(name string) bool { return takesArgument(name) && p.tool.Match(name) }):
		return p, fmt.Errorf("%s has no path, URL or command to match; write %s alone", name, name)
	case !allows && strings.HasSuffix(argument, ":*") && p.tool.Match(call.Shell):
		// Other agents spell "any arguments" this way, and a denial must not fail in silence.
		argument = strings.TrimSuffix(argument, ":*") + "{:*, *,}"
	case name == call.Network:
		argument = strings.ToLower(argument)
	case allows && (p.tool.Match(call.Shell) || p.tool.Match(unconfinedName)):
		// Wrappers and assignments are skipped anyway, and a leading * may skip nothing else.
		argument = strings.TrimLeft(argument, "* ")
	}
	p.source = argument
	p.argument, err = compileGlobs(strings.ReplaceAll(argument, "{}", `\{\}`))
	return p, err
}

func compileToolName(name string) (globs, error) {
	tool, err := compileGlobs(name)
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(name, call.MCPPrefix) && strings.Count(name, "__") < 2 && !strings.ContainsAny(name, "*?[{"):
		return nil, fmt.Errorf("it names a server but no tool; write %s__* for all of them", name)
	case !slices.ContainsFunc(patternNames(), tool.Match) && !mayNameMCPTool(name):
		meant := cmp.Or(call.ToolMeantBy(name), spell.Nearest(name, patternNames()))
		return nil, fmt.Errorf("no tool is named %q; did you mean %s?", name, meant)
	}
	return tool, nil
}

func mayNameMCPTool(name string) bool {
	const prefix = call.MCPPrefix
	wildcard := strings.IndexAny(name, "*?[{")
	return strings.HasPrefix(name, prefix) || wildcard >= 0 && name[:wildcard] == prefix[:min(wildcard, len(prefix))]
}

// names also knows Ls by its other name.
func (p pattern) names(tool string) bool {
	return p.tool.Match(tool) || tool == call.Ls && p.tool.Match(call.ReadDir)
}

// firstMatch returns the first pattern for the tool that matches one of the texts, or needs none.
func firstMatch(patterns []pattern, tool string, texts ...string) (string, bool) {
	for _, p := range patterns {
		if p.names(tool) && (p.argument == nil || slices.ContainsFunc(texts, p.argument.Match)) {
			return p.text, true
		}
	}
	return "", false
}
