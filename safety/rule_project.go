package safety

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

func projectRules() ruleFamily {
	return ruleFamily{"The project's own scripts", []rule{{
		ID:     "far-reaching-task",
		Action: review,
		Match:  isFarReaching,
		Why:    "its name or its target suggests an effect beyond the checkout",
		Hits: []string{
			"make deploy", "npm run db:reset", "./scripts/release.sh", "python manage.py migrate",
			"DATABASE_URL=postgres://db.example.com/x pytest", "make heroku", "php artisan queue:clear",
			"APP_ENV=staging pytest",
		},
		Misses: []string{
			"make test", "npm run build:prod", "pytest tests/test_deploy.py", "python tests/runtests.py delete",
			"./gradlew assembleRelease", "node tests/migrate.test.js", "python manage.py makemigrations",
		},
	}, {
		ID:     "command-in-argument",
		Action: review,
		Match:  passesCommand,
		Why:    "an argument reads as a command that the tool may run",
		Hits: []string{
			"go test -exec 'rm -rf src' ./...", "./scripts/test.sh git push -f", "pytest --exec 'aws s3 ls'",
		},
		Misses: []string{"pytest -k reboot"},
	}, {
		ID:     "routine-script",
		Match:  (*operation).isProjectProgram,
		Why:    "it runs the project's own code, confined",
		Hits:   []string{"./scripts/test.sh", "python repro.py", "node_modules/.bin/anything"},
		Misses: []string{"/opt/tool", "node_modules/.bin/vercel"},
	}}}
}

// isProjectProgram reports whether the command runs a file of the workspace or temp, other than a tool that the
// gate knows by name.
func (op *operation) isProjectProgram() bool {
	switch {
	case op.Name == "", op.FullyModelled:
		return false
	case shell.HasModel(op.Name) && !op.IsScript:
		return false
	case op.knownTool() != nil, shell.In(remotePrograms, op.Name):
		return false
	case op.isInstalledInProject():
		return true
	}
	runsFile := false
	for _, e := range op.Effects {
		if e.Kind != shell.Run || e.Unlikely {
			continue
		}
		if !op.inWorkspace(e.Path) && !op.inTemp(e.Path) {
			return false
		}
		runsFile = true
	}
	return runsFile
}

// isInstalledInProject reports whether a package manager runs a program from the project's dependencies.
func (op *operation) isInstalledInProject() bool {
	switch {
	case op.Wrapper == nil:
		return false
	case shell.In("npx bunx npm pnpm yarn bun", op.Wrapper.Name):
		return isFile(filepath.Join(op.Dir, "node_modules/.bin", op.Program))
	case shell.In("uv poetry pdm pipenv", op.Wrapper.Name):
		return isFile(filepath.Join(op.Dir, ".venv/bin", op.Program))
	}
	return false
}

func (op *operation) isKnownToolOrProjectProgram() bool {
	return op.knownTool() != nil || op.isProjectProgram()
}

// administersApp reports whether a web framework is given a command that may change the application's data.
func (op *operation) administersApp() bool {
	command := op.Args.Parse("--app --settings --env").Operands.At(0).Text
	isFramework := shell.In("manage.py django-admin django flask artisan console", op.Name)
	return isFramework && command != "" && !hasAnyWord(command, harmlessAppCommands)
}

func isFarReaching(op *operation) bool {
	runsNoCode := op.FullyModelled && !op.Has(shell.Inline)
	switch {
	case runsNoCode, op.Name == "git":
		return false
	case slices.ContainsFunc(op.Exported, namesRemoteService):
		return true
	case !op.isKnownToolOrProjectProgram():
		return false
	case slices.ContainsFunc(op.Args, func(w shell.Word) bool { return namesRemoteService(w.Text) }):
		return true
	case op.worksOutsideProject(), op.administersApp(), op.isInstaller():
		return true
	case slices.ContainsFunc(op.Exported, selectsSharedEnvironment) && !op.builds():
		return true
	}
	tasks := op.tasks()
	if slices.ContainsFunc(tasks, isFarReachingTask) {
		return true
	}
	return len(tasks) > 0 && op.namesProduction() && !op.taskHasAnyWord(buildingTasks+" test")
}

func (op *operation) isInstaller() bool {
	if op.Name == "setup.py" {
		return op.Args.Has("install register")
	}
	return shell.In("install.* uninstall.*", op.Name)
}

// selectsSharedEnvironment reports whether a variable gives code the settings of production or staging.
// NODE_ENV=production says only how to build.
func selectsSharedEnvironment(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	selectsSettings := shell.In("*ENV *ENVIRONMENT *STAGE *SETTINGS_MODULE *PROFILES_ACTIVE", name)
	return selectsSettings && name != "NODE_ENV" && hasAnyWord(value, "prod production prd live staging")
}

func (op *operation) builds() bool {
	return slices.ContainsFunc(op.Args, func(w shell.Word) bool { return hasAnyWord(w.Text, buildingTasks) })
}

// worksOutsideProject reports whether a tool runs in, or is pointed at, a place that is not the project's to work on.
func (op *operation) worksOutsideProject() bool {
	if op.isOutsideProject(op.Dir) && !op.Args.Has("--version version") {
		return true
	}
	return slices.ContainsFunc(op.Effects, func(e shell.Effect) bool {
		if e.Kind != shell.Read || e.Unlikely || !op.isOutsideProject(e.Path) {
			return false
		}
		// An argument such as /api/users only looks like a path: its first folder does not exist.
		return !isMissing("/" + strings.Split(e.Path, "/")[1])
	})
}

// isOutsideProject reports whether the path is git's own, or is in none of the workspace, temp and the toolchains.
func (g *Gate) isOutsideProject(path string) bool {
	switch {
	case path == "":
		return false
	case g.inGitDir(path):
		return true
	}
	return !g.inWorkspace(path) && !g.setting.Limits.IsTemp(path) && !g.isInstalled(path)
}
