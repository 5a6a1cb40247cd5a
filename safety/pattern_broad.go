package safety

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// codeRunners are the starts of commands that run whatever follows them, separated by commas.
const codeRunners = "sh,bash,zsh,dash,fish,pwsh,python,python2,python3,node,deno,bun,ruby,perl,php,lua,tsx,eval,exec," +
	"source,env,xargs,sudo,su,ssh,timeout,time,nohup,nice,command,watch,npx,bunx,pnpx,uvx,npm run,npm run-script," +
	"npm exec,yarn,yarn run,yarn dlx,pnpm,pnpm run,pnpm exec,pnpm dlx,bun run,bun x,deno run,uv run,poetry run," +
	"pipenv run,pdm run,hatch run,pipx run,conda run,bundle exec,composer run,composer exec,mise run,mise exec," +
	"go run,cargo run,dotnet run"

// allowsAnyCode reports whether an allow pattern would let the agent run code of its choice.
func (g *Gate) allowsAnyCode(p pattern) bool {
	if p.tool.Match(call.Agent) && p.argument == nil {
		return true
	}
	if !p.namesCommands() {
		return false
	}
	wildcard := strings.IndexAny(p.source, "*?[")
	switch {
	case p.argument == nil || p.source == "" || wildcard == 0:
		return true
	case wildcard < 0:
		return false
	}
	// § stands for any argument: only a wildcard matches it.
	for runner := range strings.SplitSeq(codeRunners, ",") {
		for _, rest := range [...]string{" §", " -c §", " -e §"} {
			if p.argument.Match(runner+rest) || p.argument.Match("/usr/bin/"+runner+rest) {
				return true
			}
		}
	}
	start := p.source[:wildcard]
	endsInOperand := strings.Contains(start, " ") && !strings.HasSuffix(start, " ") && !strings.Contains(start, " -")
	if endsInOperand || strings.HasSuffix(start, "/") {
		return false
	}
	// Put unknown words in place of the wildcard, and see whether they would be run as a program or a script.
	commands, _ := shell.Analyse(start+` "$open" "$open"`, g.shell)
	return slices.ContainsFunc(commands, func(c *shell.Command) bool { return c.Has(shell.Eval) })
}
