package tools

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/spell"
	"github.com/qcr-ci/qcr-ci/tools/mcp"
)

// Set is one agent's tools and what they remember. It is safe for concurrent use.
type Set struct {
	env   Env
	tools []*Tool

	mutex    sync.Mutex
	offered  []*Tool
	notes    []string
	todos    []string
	read     recentPaths
	changed  recentPaths
	versions map[string]uint64 // for each file that was read, a hash of its contents as the agent last knew them
}

// New returns the built-in tools and those of MCP servers.
func New(env Env, extra ...*mcp.Tool) *Set {
	env.Cwd = host.Resolve(".", env.Cwd)
	s := &Set{env: env, versions: map[string]uint64{}}
	s.tools = []*Tool{
		shellTool(), readFileTool(), writeFileTool(), editFileTool(), grepTool(), globTool(),
		giveUpTool(), toolSearchTool(len(extra) > 0),
		lsTool(), deletePathTool(), webFetchTool(), todoWriteTool(), memoryTool(),
		thinkingTool(), nowTool(), askUserQuestionTool(),
	}
	if env.Delegate != nil {
		s.tools = append(s.tools, agentTool())
	}
	for _, tool := range s.tools {
		if tool.Schema == nil {
			tool.Schema = schemaOf(tool.params)
		}
	}
	for _, remote := range extra {
		s.tools = append(s.tools, mcpTool(remote))
	}
	s.offered = slices.DeleteFunc(s.usable(), func(t *Tool) bool { return t.deferred })
	return s
}

// usable leaves out the write tools in read-only mode. A call to one still reaches the gate,
// which denies it and records that in the audit log.
func (s *Set) usable() []*Tool {
	return slices.DeleteFunc(slices.Clone(s.tools), func(t *Tool) bool {
		return s.env.ReadOnly && call.NatureOf(t.Name).Edits()
	})
}

// Offered returns the tools to send with a request. The list grows only at its end, by ToolSearch.
func (s *Set) Offered() []*Tool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.offered)
}

// Has reports whether a tool can be called by this name, offered or not.
func (s *Set) Has(name string) bool { return s.find(name) != nil }

func (s *Set) find(name string) *Tool {
	name = call.CanonicalName(name)
	if i := slices.IndexFunc(s.tools, func(t *Tool) bool { return t.Name == name }); i >= 0 {
		return s.tools[i]
	}
	return nil
}

// Prepare validates a call. Its error is for the model, and says how to put the call right.
func (s *Set) Prepare(name, arguments string) (Call, error) {
	c := Call{Tool: s.find(name), set: s}
	if c.Tool == nil {
		return Call{}, s.errorForModel(s.unknownTool(name))
	}
	var err error
	if c.args, err = parseInput(c.Tool, arguments); err == nil && c.Tool.check != nil {
		err = c.Tool.check(c.args)
	}
	if err == nil && c.Tool.takesPath() {
		err = c.preparePath()
	}
	if err != nil {
		return Call{}, s.errorForModel(fmt.Errorf("%s: %w", c.Tool.Name, err))
	}
	c.Input = c.args.canonical(c.Tool.params)
	return c, nil
}

// errorForModel bounds a message that quotes the model's own input.
func (s *Set) errorForModel(err error) error {
	const maxMessageBytes = 4 << 10
	return errors.New(s.env.Secrets.Clip(err.Error(), maxMessageBytes))
}

func (s *Set) unknownTool(name string) error {
	if name == call.Agent {
		return errors.New("there is no Agent tool here: a subagent cannot start another, so do the work yourself")
	}
	nearest := spell.Nearest(name, namesOf(s.usable()))
	if meant := s.find(call.ToolForSynonym(name)); meant != nil {
		nearest = meant.Name
	}
	return fmt.Errorf("there is no tool %q; did you mean %s? The tools are %s",
		name, s.find(nearest).signature(), strings.Join(namesOf(s.Offered()), ", "))
}

func namesOf(tools []*Tool) []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return names
}

// Notes returns what must outlast a compaction: Memory, the to-do list, and the files read and changed.
func (s *Set) Notes() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var text strings.Builder
	section := func(heading string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(&text, "%s:\n- %s\n", heading, strings.Join(items, "\n- "))
		}
	}
	section("Memory", s.notes)
	section("To-do list", s.todos)
	section("Files read", s.read)
	section("Files changed", s.changed)
	return text.String()
}

// recentPaths is the paths used last, so that Notes stays small in a long run.
type recentPaths []string

func (r *recentPaths) add(path string) {
	const maxPaths = 40
	*r = append(slices.DeleteFunc(*r, func(known string) bool { return known == path }), path)
	*r = (*r)[max(len(*r)-maxPaths, 0):]
}
