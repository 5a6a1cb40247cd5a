package safety

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// The project's scripts and tasks are routine, unless their names say that they reach beyond the checkout.
const (
	farReachingTasks = releasingWords + " " + destroyingWords + " " + administeringWords + " " + infrastructureWords
	releasingWords   = deployingVerbs + " *deploy deploy* migrat* publish* releas* provision* unpublish ship upload " +
		"push submit yank stage staging canary hotfix tag bump postversion apply upgrade downgrade cutover failover " +
		"switchover rollforward scale restart down sync merge approve scm"
	destroyingWords = "destroy teardown nuke wipe purge drop reset flush truncate delete remove rm erase prune " +
		"uninstall kill terminate decommission deprovision invalidate expire anonymize anonymise " +
		"gitclean restore force"
	administeringWords = "seed backfill backup loaddata rotate renew revoke grant unseal unlock disable deactivate " +
		"suspend ban impersonate flip toggle send notify broadcast announce email mail sms charge refund payout " +
		"login ssh sudo admin superuser createsuperuser changepassword dbshell console tinker studio shell runner " +
		"eval exec global"
	infrastructureWords = "secret secrets credentials certs migration db database redis flyway liquibase infra ops " +
		"tf s3 gcp azure appengine cloud bucket cdn dns iam k8s kube cluster remote tenants customers " +
		"jib sonar* sentry hooks"
	// harmlessAppCommands are the commands of a web framework that only build or inspect.
	harmlessAppCommands = readingTasks + " makemigrations showmigrations sqlmigrate makemessages compilemessages " +
		"collectstatic startapp runserver run serve routes about debug config view route optimize ide"
	buildingTasks = "build assemble compile bundle lint check precompile typecheck install"
	// readingTasks make a far-reaching name harmless: migrate:status, test-deploy.
	readingTasks = "status list show check plan validate lint test tests spec dry help version info history current " +
		"heads generate make new"
)

// tasks returns the names that say what a script or a task runner is asked to do.
func (op *operation) tasks() []string {
	switch tool := op.knownTool(); {
	case tool != nil && tool.runsTasks(op):
		return op.taskArguments()
	case !op.isProjectProgram(), isTestFile(op.Name):
		return nil
	}
	var names []string
	if op.Name != "console" || len(op.Args) == 0 { // Symfony's console is judged by its command
		names = append(names, op.Name, filepath.Base(filepath.Dir(op.Program)))
	}
	if top, _, _ := strings.Cut(filepath.Clean(op.Program), "/"); shell.In("deploy* infra* ops", top) {
		names = append(names, top)
	}
	if strings.Contains(op.Name, "test") || shell.In("*spec* spec* repro*", op.Name) {
		return names // its arguments name tests
	}
	return append(names, op.taskArguments()...)
}

// taskArguments returns the arguments that may name tasks.
func (op *operation) taskArguments() []string {
	const (
		// multiTaskRunners take several tasks. Other programs pass on what follows a task to that task.
		multiTaskRunners = "make gradle gradlew mvn mvnw rake just task sbt ant turbo gulp grunt " +
			"npm-run-all run-s run-p mise"
		checkingTasks = "test test:* lint lint:* format typecheck jest vitest mocha eslint prettier tsc biome"
		// harmlessOptions only sound far-reaching.
		harmlessOptions = "--release --upgrade --no-* -D* --seed --reset-* --remove-* --delete-* --db* --database*"
	)
	var names []string
	takesMany := shell.In(multiTaskRunners, op.Name)
	for i, word := range op.Args {
		name, _, _ := strings.Cut(word.Text, "=")
		before := op.Args.At(i - 1).Text
		isOptionValue := shell.In(valuedOptions+" -pl --tests workspace", before) && op.Name != "dotnet"
		if isOptionValue || strings.Contains(name, " ") || shell.In(harmlessOptions, name) {
			continue
		}
		names = append(names, strings.TrimPrefix(name, op.setting.Repo.Root))
		if !takesMany && shell.In(checkingTasks, name) && !strings.HasPrefix(before, "-") {
			break
		}
	}
	return names
}

func isTestFile(name string) bool {
	return strings.Contains(name, ".test.") || strings.Contains(name, ".spec.") ||
		shell.In("*_test.py *_test.rb *_spec.rb", name)
}

// taskHasAnyWord reports whether a task's name holds one of the words.
func (op *operation) taskHasAnyWord(list string) bool {
	return slices.ContainsFunc(op.tasks(), func(name string) bool { return hasAnyWord(name, list) })
}

func isFarReachingTask(task string) bool {
	words := splitWords(task)
	switch {
	case !anyIn(farReachingTasks, words) && !anyIn(remotePrograms, words):
		return false
	case slices.Contains(words, "and"): // test-and-deploy
		return true
	case shell.In("test tests lint make generate spotless", words[0]): // test-deploy
		return false
	case shell.In("status test tests check generate", words[len(words)-1]): // migrate:status
		return false
	}
	builds := anyIn("build assemble compile bundle test lint check", words) // assembleRelease
	return !builds || anyIn(deployingVerbs+" publish push upload", words)
}
