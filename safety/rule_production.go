package safety

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

func changesProduction(op *operation) bool {
	if subcommand, opts := op.GitCall(); subcommand == "push" { // to a host that deploys what it is sent
		return !opts.Has("-n --dry-run") && shell.In("prod production *-prod *-production", opts.Operands.At(0).Text)
	}
	intent := op.intent()
	if len(intent.words) == 0 {
		return false
	}
	if !intent.external {
		return op.runsDeployingTask() && !op.isDryRun() && op.namesProduction()
	}
	isRemoteTool := shell.In(remotePrograms+" curl wget http xh", op.Name) && !shell.In("docker podman", op.Name)
	if !op.changesTarget(isRemoteTool) {
		return false
	}
	inheritsProduction := isRemoteTool && op.inProduction
	return inheritsProduction || op.namesProduction()
}

// runsDeployingTask reports whether a toolchain or a project's script is told to deploy, or to change a database.
func (op *operation) runsDeployingTask() bool {
	const changingTasks = deployingVerbs + " upgrade seed drop reset destroy"
	if op.taskHasAnyWord(changingTasks) && !op.taskHasAnyWord(readingTasks) {
		return true
	}
	return op.uses("dotnet ef database update|drop")
}

// changesTarget reports whether an external tool is told to change the system that it points at.
// Everyday verbs such as create count only for a tool that is known to manage other systems.
func (op *operation) changesTarget(isRemoteTool bool) bool {
	const changingVerbs = deployingVerbs + " " + removingVerbs + " enable disable toggle apply update up upgrade " +
		"release publish push scale drain cordon playbook migration ship swap"
	if op.uses("helm install", "nomad|skaffold .. run", "az .. deployment source", "dbt run|build|seed|snapshot") {
		return true
	}
	intent := op.intent()
	switch {
	case !intent.mayWrite:
		return false
	case intent.has(changingVerbs):
		return true
	case op.Name == "vercel" && len(intent.words) == 1: // with no subcommand, it deploys
		return true
	case !isRemoteTool:
		return false
	case intent.writes:
		return true
	}
	return intent.has("sync restart") && !op.syncsToLocal()
}

// syncsToLocal reports whether the command syncs from a URL to a local path.
func (op *operation) syncsToLocal() bool {
	operands := op.Args.Parse("--profile --region --exclude --include").Operands
	source, target := operands.At(len(operands)-2).Text, operands.At(len(operands)-1).Text
	return op.intent().has("sync") && strings.Contains(source, "://") && !strings.Contains(target, "://")
}

// selectsProduction reports whether the command points a tool's later commands at production.
func (op *operation) selectsProduction() bool {
	selectsContext := op.uses(
		"kubectl|oc config use-context",
		"kubectx",
		"terraform|tofu|pulumi workspace|stack select",
		"gcloud config set project",
		"az account set",
		"firebase use",
		"aws eks update-kubeconfig",
		"gcloud container clusters get-credentials",
	)
	return selectsContext && op.namesProduction()
}

// namesProduction reports whether the program, its folder, its variables or its arguments name production.
func (op *operation) namesProduction() bool {
	root := op.setting.Repo.Root
	texts := append([]string{op.Name}, op.Exported...)
	if op.inWorkspace(op.Dir) {
		texts = append(texts, strings.TrimPrefix(op.Dir, root))
	}
	for _, word := range op.Args {
		if !strings.Contains(word.Text, " ") && !shell.In("*=false --no-*", word.Text) {
			texts = append(texts, strings.TrimPrefix(word.Text, root))
		}
	}
	return slices.ContainsFunc(texts, hasProductionWord)
}

func hasProductionWord(text string) bool {
	words := splitWords(text)
	for i, word := range words {
		isNegated := i > 0 && shell.In("non pre not", words[i-1])
		if !isNegated && shell.In("prod production prd", strings.TrimRight(word, "0123456789")) {
			return true
		}
		if word == "live" && shell.In("live *=live --live", text) {
			return true
		}
	}
	return false
}
