package safety

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/spell"
)

const (
	// argumentTools are the names that take a glob in brackets.
	argumentTools = "Shell Unconfined Network WebFetch ReadDir " + readingTools + " " + writingTools
	patternNames  = argumentTools + " Agent " + inertTools

	maxPatternBytes = 1024
)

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
	case !slices.ContainsFunc(strings.Fields(argumentTools), p.tool.Match):
		return p, fmt.Errorf("%s has no path, URL or command to match; write %s alone", name, name)
	case !allows && strings.HasSuffix(argument, ":*") && p.tool.Match("Shell"):
		// Other agents spell "any arguments" this way, and a denial must not fail in silence.
		argument = strings.TrimSuffix(argument, ":*") + "{:*, *,}"
	case name == "Network":
		argument = strings.ToLower(argument)
	case allows && (p.tool.Match("Shell") || p.tool.Match("Unconfined")):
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
	case strings.HasPrefix(name, "mcp__") && strings.Count(name, "__") < 2 && !strings.ContainsAny(name, "*?[{"):
		return nil, fmt.Errorf("it names a server but no tool; write %s__* for all of them", name)
	case !slices.ContainsFunc(strings.Fields(patternNames), tool.Match) && !mayNameMCPTool(name):
		return nil, fmt.Errorf("no tool is named %q; did you mean %s?", name, nearestTool(name))
	}
	return tool, nil
}

func mayNameMCPTool(name string) bool {
	const prefix = "mcp__"
	wildcard := strings.IndexAny(name, "*?[{")
	return strings.HasPrefix(name, prefix) || wildcard >= 0 && name[:wildcard] == prefix[:min(wildcard, len(prefix))]
}

// nearestTool also knows what other agents call the tools.
func nearestTool(name string) string {
	switch strings.ToLower(name) {
	case "bash", "sh", "exec", "run", "command", "run_shell_command":
		return "Shell"
	case "read", "write", "edit":
		return strings.ToUpper(name[:1]) + strings.ToLower(name[1:]) + "File"
	case "task":
		return "Agent"
	}
	return spell.Nearest(name, strings.Fields(patternNames))
}

// names also knows Ls by its other name.
func (p pattern) names(tool string) bool {
	return p.tool.Match(tool) || tool == "Ls" && p.tool.Match("ReadDir")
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
