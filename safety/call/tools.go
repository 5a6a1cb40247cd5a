package call

import (
	"slices"
	"strings"
)

// The names of the built-in tools.
const (
	Shell           = "Shell"
	ReadFile        = "ReadFile"
	WriteFile       = "WriteFile"
	EditFile        = "EditFile"
	DeletePath      = "DeletePath"
	Grep            = "Grep"
	Glob            = "Glob"
	Ls              = "Ls"
	WebFetch        = "WebFetch"
	Agent           = "Agent"
	Now             = "Now"
	ToolSearch      = "ToolSearch"
	AskUserQuestion = "AskUserQuestion"
	Thinking        = "Thinking"
	Memory          = "Memory"
	TodoWrite       = "TodoWrite"
	GiveUp          = "GiveUp"
)

// Names that appear in place of a built-in tool's name.
const (
	// Network is a command's first use of a host. The proxy makes this call; a model cannot.
	Network = "Network"
	// Verify is a run of the operator's verify command, which is recorded but not judged.
	Verify = "Verify"
	// ReadDir is another name for Ls.
	ReadDir = "ReadDir"
	// MCPPrefix starts the name of each tool of an MCP server.
	MCPPrefix = "mcp__"
)

// Nature is what a tool does. It decides how a call is judged, and which safeguards run with it.
type Nature uint8

// The natures.
const (
	External      Nature = iota // may do anything: a tool of an MCP server, or one that is not known
	RunsCommand                 // runs the shell line in "command"
	ReadsFile                   // reads the file at "path"
	SearchesFiles               // reads all the files beneath "path"
	ListsFiles                  // sees the names beneath "path"
	WritesFile                  // makes or changes the file at "path"
	DeletesPath                 // removes the file or folder at "path"
	FetchesURL                  // gets the page at "url"
	Connects                    // opens a connection to "host" and "port"
	Delegates                   // starts a subagent
	RunInfo                     // tells the agent about the run itself
	AgentText                   // holds only the agent's own words, which the classifier is never shown
)

// tools is the one table of what each tool is. The synonyms are what other agents call it.
var tools = []struct {
	name     string
	nature   Nature
	synonyms string
}{
	{Shell, RunsCommand, "bash sh run exec command terminal"},
	{EditFile, WritesFile, "edit replace patch"},
	{WriteFile, WritesFile, "write create"},
	{ReadFile, ReadsFile, "read cat view open"},
	{WebFetch, FetchesURL, "fetch web curl"},
	{Grep, SearchesFiles, "search rg"},
	{Glob, ListsFiles, "find"},
	{Ls, ListsFiles, "list"},
	{DeletePath, DeletesPath, "delete remove rm"},
	{Agent, Delegates, "task"},
	{Network, Connects, ""},
	{Now, RunInfo, ""},
	{ToolSearch, RunInfo, ""},
	{AskUserQuestion, AgentText, ""},
	{Thinking, AgentText, ""},
	{Memory, AgentText, ""},
	{TodoWrite, AgentText, ""},
	{GiveUp, AgentText, ""},
}

// ToolNames returns the names of the built-in tools, and Network.
func ToolNames() []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.name
	}
	return names
}

// CanonicalName returns the name under which the table has a tool.
func CanonicalName(name string) string {
	if name == ReadDir {
		return Ls
	}
	return name
}

// NatureOf returns External for a name that the table lacks.
func NatureOf(name string) Nature {
	for _, tool := range tools {
		if tool.name == name {
			return tool.nature
		}
	}
	return External
}

// ToolForSynonym returns the tool that another agent's name stands for, as Shell for run_command, or "".
func ToolForSynonym(name string) string {
	if strings.HasPrefix(name, MCPPrefix) {
		return ""
	}
	words := strings.Split(strings.ToLower(name), "_")
	for _, tool := range tools {
		for synonym := range strings.FieldsSeq(tool.synonyms) {
			if slices.Contains(words, synonym) {
				return tool.name
			}
		}
	}
	return ""
}

// Reads reports whether the tool only looks at files.
func (n Nature) Reads() bool { return n == ReadsFile || n == SearchesFiles || n == ListsFiles }

// Edits reports whether changing files is the tool's whole purpose.
func (n Nature) Edits() bool { return n == WritesFile || n == DeletesPath }

// HasNoEffects reports whether the tool touches nothing outside the run.
func (n Nature) HasNoEffects() bool { return n == RunInfo || n == AgentText }

// Mutates reports whether a call may change the checkout, and so needs the snapshot and the tripwire.
func (n Nature) Mutates() bool {
	return n.Edits() || n == RunsCommand || n == Delegates || n == External
}
