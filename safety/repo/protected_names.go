package repo

// The built-in protected paths, in lower case. Each covers all that is beneath it.
var (
	// topLevelPaths take effect only at the top of the checkout.
	topLevelPaths = []string{
		".github/workflows", ".github/actions", ".github/dependabot.yml", ".github/settings.yml",
		".gitlab-ci.yml", ".gitlab-ci.yaml", ".gitlab-ci", ".gitlab/ci", ".circleci", ".buildkite", ".travis.yml",
		".drone.yml", ".woodpecker", ".woodpecker.yml", ".gitea/workflows", ".forgejo/workflows", ".tekton",
		".teamcity", ".cirrus.yml", ".semaphore", "appveyor.yml", ".appveyor.yml", "azure-pipelines.yml",
		"azure-pipelines.yaml", ".azure-pipelines", "bitbucket-pipelines.yml", "cloudbuild.yaml", "buildspec.yml",
		"jenkinsfile",

		"codeowners", ".github/codeowners", ".gitlab/codeowners", "docs/codeowners", ".gitmodules",

		".github/copilot-instructions.md", ".github/instructions", ".github/agents", ".github/prompts",
		".github/hooks", ".vscode/mcp.json", "mcp.json", "opencode.json",

		".cargo/config", ".cargo/config.toml", ".bundle/config", ".mvn/settings.xml", ".mvn/extensions.xml",
		".mvn/jvm.config", ".mvn/maven.config", ".yarn/plugins", ".yarn/releases", "nuget.config", ".profile",
	}

	// anywhereNames take effect in any folder.
	anywhereNames = []string{
		".qcr", "agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md", "qwen.md",
		".agents", ".claude", ".codex", ".gemini", ".qwen", ".cursor", ".cursorrules", ".windsurf",
		".windsurfrules", ".clinerules", ".aider.conf.yml", ".mcp.json",

		".husky", ".huskyrc", ".githooks", ".pre-commit-config.yaml", ".pre-commit-config.yml", ".lefthook",
		"lefthook.yml", "lefthook.yaml", "lefthook.toml", ".lefthook.yml", ".lefthook.yaml", "lefthook-local.yml",
		".overcommit.yml", ".simple-git-hooks.json",

		".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".zshrc", ".zshenv",
		".zprofile", ".zlogin", ".envrc", ".gitconfig", ".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs",
		"bunfig.toml", ".pypirc", "pip.conf", ".gemrc", ".condarc",
	}

	// homePaths are protected in the home folder, beside anywhereNames.
	homePaths = []string{
		".profile", ".config/fish", ".config/git", ".config/pip", ".config/uv", ".config/go/env", ".config/husky",
		".config/pnpm", ".pip", ".cargo/config", ".cargo/config.toml", ".cargo/env", ".bundle/config",
		".m2/settings.xml", ".gradle/init.d", ".gradle/init.gradle", ".gradle/init.gradle.kts",
		".gradle/gradle.properties", ".nuget/nuget", ".claude.json", ".ssh",
	}

	// gitDirPaths are the parts of a git directory that can make git run a program.
	gitDirPaths = []string{"config", "config.worktree", "hooks", "commondir", "info/attributes"}

	// outputNames are the files that a run writes. If the out folder holds the whole checkout, only they are protected.
	outputNames = []string{
		"audit.jsonl", "result.json", "transcript.jsonl", "changes.patch", "summary.md", "report.html", "junit.xml",
	}
)
