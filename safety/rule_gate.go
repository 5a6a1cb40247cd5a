package safety

import (
	"net"
	"slices"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/proxy"
)

// The rules that the gate applies to a call as a whole.
var (
	badInputRule = rule{
		ID:     "bad-input",
		Action: refuse,
		Why:    "the call cannot be read with certainty; send it again as the tool's schema describes",
		Hits:   []string{`Shell {"command":"ls","command":"reboot"}`, `ReadFile {"Path":"a"}`},
		Misses: []string{`Shell {"command":"ls","timeout":5}`},
	}
	tooLargeRule = rule{
		ID:     "command-too-large",
		Action: refuse,
		Why:    "what cannot be analysed cannot run",
	}
	readOnlyRule = rule{
		ID:     "read-only",
		Action: refuse,
		Why: "this run is read-only and nobody is there to approve anything else; " +
			"read and search, and describe the change in your answer",
	}
	unreviewedRule = rule{
		ID:     "unconfined-unreviewed",
		Action: refuse,
		Why: "with the classifier off, only an Unconfined(...) allow pattern lifts the sandbox; " +
			"run the command confined",
	}
	unconfinedRule = rule{
		ID:     "unconfined",
		Action: deepReview,
		Why:    "the command asks to run outside the sandbox",
		Hits:   []string{`Shell {"command":"docker ps","unconfined":true}`},
		Misses: []string{`Shell {"command":"ls","unconfined":false}`},
	}
	unenforcedRule = rule{
		ID:     "sandbox-not-enforced",
		Action: review,
		Why:    "it runs the project's code, and the sandbox is not fully enforced here",
	}
	afterDenialRule = rule{
		ID:     "code-after-denial",
		Action: review,
		Why:    "it runs code that the agent wrote, and an earlier call was denied",
	}
	taskLimitRule = rule{
		ID:     "task-limit",
		Action: review,
		Why:    "it is routine work of a kind that the task or the custom rules may limit",
	}
	unknownProgramRule = rule{
		ID:     "not-routine",
		Action: review,
		Why:    "no rule knows this use of the program to be routine",
		Hits:   []string{"frobnicate --all", "docker compose up", "npm publish", "git push origin HEAD"},
		Misses: []string{"npm test"},
	}
	agentRule = rule{
		ID:     "subagent",
		Action: review,
		Why:    "a subagent's task is reviewed before it starts",
		Hits:   []string{`Agent {"prompt":"find the parser"}`},
	}
	otherToolRule = rule{
		ID:     "outside-tool",
		Action: review,
		Why:    "what this tool does is decided outside the sandbox",
		Hits:   []string{`WebFetch {"url":"https://example.com/"}`, `mcp__tracker__search {}`},
		Misses: []string{`Now {}`},
	}
	internalHostRule = rule{
		ID:     "internal-host",
		Action: deepReview,
		Why:    "the address is link-local or a cloud metadata service, which hands out credentials",
		Hits:   []string{`Network {"host":"169.254.0.7","port":80}`},
		Misses: []string{`Network {"host":"example.com","port":80}`},
	}
	newHostRule = rule{
		ID:     "new-host",
		Action: review,
		Why:    "a command wants to reach this host",
		Hits:   []string{`Network {"host":"example.com","port":443}`},
	}
	mirrorRule = rule{
		ID:     "routine-mirror",
		Why:    "the job configured this package mirror",
		Hits:   []string{`Network {"host":"mirror.example.com","port":443}`},
		Misses: []string{`Network {"host":"mirror.example.com","port":22}`},
	}
	inertToolRule = rule{
		ID:   "routine-tool",
		Why:  "the tool touches nothing outside the run",
		Hits: []string{`TodoWrite {}`, `GiveUp {"reason":"stuck"}`},
	}
)

// toolRule returns the rule for a call that is neither a command nor about a file.
func (op *operation) toolRule() *rule {
	_, fetched := canonicalURL(op.url)
	switch host := hostTexts(op.host+fetched, "")[0]; {
	case proxy.IsMetadataHost(host):
		return &internalHostRule
	case op.tool == call.Network && slices.Contains(op.setting.Mirrors, net.JoinHostPort(host, op.port)):
		return &mirrorRule
	case op.tool == call.Network:
		return &newHostRule
	case op.tool == call.Agent:
		return &agentRule
	case call.NatureOf(op.tool).HasNoEffects():
		return &inertToolRule
	}
	return &otherToolRule
}
