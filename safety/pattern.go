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

// patternToolNames returns all that a pattern can name, apart from the tools of MCP servers.
func patternToolNames() []string { return append(call.ToolNames(), unconfinedName, call.ReadDir) }

// takesArgument reports whether calls of this name have a command, path, URL or host for a glob to match.
func takesArgument(name string) bool {
	nature := call.NatureOf(call.CanonicalName(name))
	return !nature.HasNoEffects() && nature != call.Delegates
}

// pattern is an entry of always_allow or always_deny: Name, Na*e or Name(glob).
type pattern struct {
	text string
	tool globs
	// argument is nil if the pattern has no brackets. source is what it was compiled from.
	argument globs
	source   string
}

func parsePatterns(key string, texts []string, isAllow bool) ([]pattern, error) {
	patterns := make([]pattern, len(texts))
	for i, text := range texts {
		var err error
		if patterns[i], err = parsePattern(text, isAllow); err != nil {
			return nil, fmt.Errorf("%s pattern %q: %w", key, shorten(text), err)
		}
	}
	return patterns, nil
}

func parsePattern(text string, isAllow bool) (pattern, error) {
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
	case !p.namesToolWithArgument():
		return p, fmt.Errorf("%s has no path, URL or command to match; write %s alone", name, name)
	case !isAllow && strings.HasSuffix(argument, ":*") && p.tool.Match(call.Shell):
		// Other agents spell "any arguments" this way, and a deny pattern must not silently match nothing.
		argument = strings.TrimSuffix(argument, ":*") + "{:*, *,}"
	case name == call.Network:
		argument = strings.ToLower(argument)
	case isAllow && p.namesCommands():
		// Matching skips wrappers and assignments anyway, and a leading * must not skip anything else.
		argument = strings.TrimLeft(argument, "* ")
	}
	p.source = argument
	p.argument, err = compileGlobs(strings.ReplaceAll(argument, "{}", `\{\}`))
	return p, err
}

func compileToolName(name string) (globs, error) {
	tool, err := compileGlobs(name)
	namesOnlyServer := strings.HasPrefix(name, call.MCPPrefix) && strings.Count(name, "__") < 2
	switch {
	case err != nil:
		return nil, err
	case namesOnlyServer && !strings.ContainsAny(name, "*?[{"):
		return nil, fmt.Errorf("it names a server but no tool; write %s__* for all of them", name)
	case !slices.ContainsFunc(patternToolNames(), tool.Match) && !mayNameMCPTool(name):
		meant := cmp.Or(call.ToolForSynonym(name), spell.Nearest(name, patternToolNames()))
		return nil, fmt.Errorf("no tool is named %q; did you mean %s?", name, meant)
	}
	return tool, nil
}

// mayNameMCPTool reports whether the text before any wildcard agrees with the prefix of MCP tools.
func mayNameMCPTool(name string) bool {
	const prefix = call.MCPPrefix
	if strings.HasPrefix(name, prefix) {
		return true
	}
	wildcard := strings.IndexAny(name, "*?[{")
	return wildcard >= 0 && name[:wildcard] == prefix[:min(wildcard, len(prefix))]
}

// namesTool reports whether the pattern applies to the tool. ReadDir is another name for Ls.
func (p pattern) namesTool(tool string) bool {
	if p.tool.Match(tool) {
		return true
	}
	return tool == call.Ls && p.tool.Match(call.ReadDir)
}

// namesCommands reports whether the pattern applies to shell commands, confined or not.
func (p pattern) namesCommands() bool {
	return p.tool.Match(call.Shell) || p.tool.Match(unconfinedName)
}

func (p pattern) namesToolWithArgument() bool {
	return slices.ContainsFunc(patternToolNames(), func(name string) bool {
		return takesArgument(name) && p.tool.Match(name)
	})
}

// matches reports whether the pattern applies to the tool, and its glob, if it has one, matches one of the texts.
func (p pattern) matches(tool string, texts []string) bool {
	if !p.namesTool(tool) {
		return false
	}
	return p.argument == nil || slices.ContainsFunc(texts, p.argument.Match)
}

// firstMatch returns the text of the first pattern that matches.
func firstMatch(patterns []pattern, tool string, texts ...string) (string, bool) {
	for _, p := range patterns {
		if p.matches(tool, texts) {
			return p.text, true
		}
	}
	return "", false
}
