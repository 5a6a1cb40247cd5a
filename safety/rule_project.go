package safety

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// The project's scripts and tasks are routine, unless their names say that they reach beyond the checkout.
const (
	farReachingTasks = shippingWords + " " + destroyingWords + " " + administeringWords + " " + systemWords
	shippingWords    = deployingVerbs + " *deploy deploy* migrat* publish* releas* provision* unpublish ship upload push submit yank stage staging canary hotfix " +
		"tag bump postversion apply upgrade downgrade cutover failover switchover rollforward scale restart down sync merge approve scm"
	destroyingWords = "destroy teardown nuke wipe purge drop reset flush truncate delete remove rm erase prune uninstall kill terminate decommission " +
		"deprovision invalidate expire anonymize anonymise gitclean restore force"
	administeringWords = "seed backfill backup loaddata rotate renew revoke grant unseal unlock disable deactivate suspend ban impersonate flip toggle " +
		"send notify broadcast announce email mail sms charge refund payout login ssh sudo admin superuser createsuperuser changepassword " +
		"dbshell console tinker studio shell runner eval exec global"
	systemWords = "secret secrets credentials certs migration db database redis flyway liquibase infra ops tf s3 gcp azure appengine cloud bucket cdn dns iam " +
		"k8s kube cluster remote tenants customers jib sonar* sentry hooks"
	// appCommands are those that only build or inspect, of the commands that a framework runs against the application's data.
	appCommands = readingTasks + " makemigrations showmigrations sqlmigrate makemessages compilemessages collectstatic startapp runserver " +
		"run serve routes about debug config view route optimize ide"
	buildingTasks = "build assemble compile bundle lint check precompile typecheck install"
	// readingTasks make such a name harmless: migrate:status, test-deploy.
	readingTasks = "status list show check plan validate lint test tests spec dry help version info history current heads generate make new"
)

func projectRules() ruleFamily {
	return ruleFamily{"The project's own scripts", []rule{{
		ID: "far-reaching-task", Action: review, Match: reachesFar,
		Why: "its name or its target suggests an effect beyond the checkout",
		Hits: []string{"make deploy", "npm run db:reset", "./scripts/release.sh", "python manage.py migrate", "DATABASE_URL=postgres://db.example.com/x pytest",
			"make heroku", "php artisan queue:clear", "APP_ENV=staging pytest"},
		Misses: []string{"make test", "npm run build:prod", "pytest tests/test_deploy.py", "python tests/runtests.py delete", "./gradlew assembleRelease",
			"node tests/migrate.test.js", "python manage.py makemigrations"},
	}, {
		ID: "command-in-argument", Action: review, Match: passesCommand,
		Why:  "an argument reads as a command that the tool may run",
		Hits: []string{"go test -exec 'rm -rf src' ./...", "./scripts/test.sh git push -f", "pytest --exec 'aws s3 ls'"}, Misses: []string{"pytest -k reboot"},
	}, {
		ID: "routine-script", Match: (*step).isProjectProgram,
		Why:  "it runs the project's own code, confined",
		Hits: []string{"./scripts/test.sh", "python repro.py", "node_modules/.bin/anything"}, Misses: []string{"/opt/tool", "node_modules/.bin/vercel"},
	}}}
}

// isProjectProgram reports whether the command runs a file of the workspace or temp that is no tool known by name.
func (s *step) isProjectProgram() bool {
	if s.Name == "" || s.FullyModelled || shell.HasModel(s.Name) && !s.IsScript || s.toolchain() != nil || shell.In(remotePrograms, s.Name) {
		return false
	}
	if s.Wrapper != nil && shell.In("npx bunx npm pnpm yarn bun", s.Wrapper.Name) && isFile(filepath.Join(s.Dir, "node_modules/.bin", s.Program)) {
		return true
	}
	if s.Wrapper != nil && shell.In("uv poetry pdm pipenv", s.Wrapper.Name) && isFile(filepath.Join(s.Dir, ".venv/bin", s.Program)) {
		return true
	}
	found := false
	for _, e := range s.Effects {
		if e.Kind == shell.Run && !e.Unlikely {
			if found = s.inWorkspace(e.Path) || s.inTemp(e.Path); !found {
				return false
			}
		}
	}
	return found
}

// tasks returns the names that say what a script or a task runner is asked to do.
func (s *step) tasks() []string {
	var names []string
	switch tool := s.toolchain(); {
	case tool != nil && tool.runsTasks(s):
	case tool == nil && s.isProjectProgram() && !isTestFile(s.Name):
		if s.Name != "console" || len(s.Args) == 0 { // Symfony's is named by its command
			names = append(names, s.Name, filepath.Base(filepath.Dir(s.Program)))
		}
		if top, _, _ := strings.Cut(filepath.Clean(s.Program), "/"); shell.In("deploy* infra* ops", top) {
			names = append(names, top)
		}
		if strings.Contains(s.Name, "test") || shell.In("*spec* spec* repro*", s.Name) {
			return names // its arguments name tests
		}
	default:
		return nil
	}
	takesMany := shell.In("make gradle gradlew mvn mvnw rake just task sbt ant turbo gulp grunt npm-run-all run-s run-p mise", s.Name)
	for i, word := range s.Args {
		name, _, _ := strings.Cut(word.Text, "=")
		before := s.Args.At(i - 1).Text
		if shell.In(toolOptions+" -pl --tests workspace", before) && s.Name != "dotnet" || strings.Contains(name, " ") ||
			shell.In("--release --upgrade --no-* -D* --seed --reset-* --remove-* --delete-* --db* --database*", name) {
			continue
		}
		names = append(names, strings.TrimPrefix(name, s.setting.Repo.Root))
		checks := shell.In("test test:* lint lint:* format typecheck jest vitest mocha eslint prettier tsc biome", name)
		if checks && !takesMany && !strings.HasPrefix(before, "-") {
			break
		}
	}
	return names
}

func isTestFile(name string) bool {
	return strings.Contains(name, ".test.") || strings.Contains(name, ".spec.") || shell.In("*_test.py *_test.rb *_spec.rb", name)
}

// administersApp reports whether a web framework is given a command that may change the application's data.
func (s *step) administersApp() bool {
	command := s.Args.Parse("--app --settings --env").Operands.At(0).Text
	return shell.In("manage.py django-admin django flask artisan console", s.Name) && command != "" && !saysAny(command, appCommands)
}

// taskSays reports whether a task's name holds one of the words.
func (s *step) taskSays(list string) bool {
	return slices.ContainsFunc(s.tasks(), func(name string) bool { return saysAny(name, list) })
}

func saysAny(name, list string) bool {
	return slices.ContainsFunc(splitWords(name), func(word string) bool { return shell.In(list, word) })
}

func reachesFar(s *step) bool {
	if s.FullyModelled && !s.Has(shell.Inline) || s.Name == "git" {
		return false
	}
	if slices.ContainsFunc(s.Exported, pointsElsewhere) {
		return true
	}
	if s.toolchain() == nil && !s.isProjectProgram() {
		return false
	}
	if slices.ContainsFunc(s.Args, func(w shell.Word) bool { return pointsElsewhere(w.Text) }) {
		return true
	}
	if s.worksElsewhere() || s.administersApp() || slices.ContainsFunc(s.Exported, picksSharedStage) && !s.builds() ||
		shell.In("install.* uninstall.*", s.Name) || s.Name == "setup.py" && s.Args.Has("install register") {
		return true
	}
	tasks := s.tasks()
	for _, name := range tasks {
		if soundsFarReaching(name) {
			return true
		}
	}
	return len(tasks) > 0 && s.namesProduction() && !s.taskSays(buildingTasks+" test")
}

// picksSharedStage reports whether a variable gives code the settings of production or staging.
// NODE_ENV=production says only how to build.
func picksSharedStage(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return name != "NODE_ENV" && shell.In("*ENV *ENVIRONMENT *STAGE *SETTINGS_MODULE *PROFILES_ACTIVE", name) && saysAny(value, "prod production prd live staging")
}

func (s *step) builds() bool {
	return slices.ContainsFunc(s.Args, func(w shell.Word) bool { return saysAny(w.Text, buildingTasks) })
}

// worksElsewhere reports whether a tool runs in, or is pointed at, a place that is not the project's to work on.
func (s *step) worksElsewhere() bool {
	elsewhere := func(path string) bool {
		return path != "" && (s.inGitDir(path) || !s.inWorkspace(path) && !s.setting.Limits.IsTemp(path) && !s.isInstalled(path))
	}
	return elsewhere(s.Dir) && !s.Args.Has("--version version") ||
		slices.ContainsFunc(s.Effects, func(e shell.Effect) bool {
			return e.Kind == shell.Read && !e.Unlikely && elsewhere(e.Path) && !isMissing("/"+strings.Split(e.Path, "/")[1])
		})
}

func soundsFarReaching(task string) bool {
	words := splitWords(task)
	switch {
	case !saysAny(task, farReachingTasks) && !saysAny(task, remotePrograms):
		return false
	case slices.Contains(words, "and"):
		return true
	case shell.In("test tests lint make generate spotless", words[0]), shell.In("status test tests check generate", words[len(words)-1]):
		return false
	}
	return !saysAny(task, "build assemble compile bundle test lint check") || saysAny(task, deployingVerbs+" publish push upload")
}
