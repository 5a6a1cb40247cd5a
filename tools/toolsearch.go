package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

func toolSearchTool(hasServers bool) *Tool {
	kinds := "web, subagent, notes, to-do list"
	if hasServers {
		kinds += ", MCP servers"
	}
	return &Tool{
		Name:        call.ToolSearch,
		Description: "Find more tools: " + kinds + ".",
		// The results quote what MCP servers say of their tools.
		Remote: hasServers,
		params: []param{{name: "query", kind: kindString, mayBeEmpty: true}},
		run:    runToolSearch,
	}
}

func runToolSearch(_ context.Context, c Call) (Output, error) {
	const maxFound = 5
	s := c.set
	others := slices.DeleteFunc(s.usable(), func(t *Tool) bool { return !t.deferred })
	words := strings.FieldsFunc(strings.ToLower(c.args.text("query")), func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	scores := map[*Tool]int{}
	for _, tool := range others {
		scores[tool] = relevance(tool, words)
	}
	slices.SortStableFunc(others, func(a, b *Tool) int { return scores[b] - scores[a] })
	found := 0
	// Each tool found is sent with every later request, so weak matches stay out.
	for found < min(len(others), maxFound) && 2*scores[others[found]] > scores[others[0]] {
		found++
	}

	var text strings.Builder
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, tool := range others[:found] {
		fmt.Fprintf(&text, "%s: %s\nInput: %s\n", tool.Name, tool.Description, tool.Schema)
		if !slices.Contains(s.offered, tool) {
			s.offered = append(s.offered, tool)
		}
	}
	if found == 0 {
		text.WriteString("No tool matches.\n")
	}
	if found < len(others) {
		text.WriteString("Search by name for: " + strings.Join(namesOf(others[found:]), ", "))
	}
	return Output{Text: text.String()}, nil
}

func relevance(tool *Tool, words []string) (score int) {
	const minWordLength = 3
	name, description := strings.ToLower(tool.Name), strings.ToLower(tool.Description)
	for _, word := range words {
		stem := strings.TrimSuffix(word, "s")
		switch {
		case word == name:
			score += 10
		case len(stem) < minWordLength || slices.Contains([]string{"the", "and", "for", "with", "that", "tool"}, stem):
		case strings.Contains(name, stem):
			score += 3
		case strings.Contains(description, stem):
			score += 2
		}
	}
	return score
}
