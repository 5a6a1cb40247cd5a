package safety

// toolchain is the programs of one language, under one rule.
type toolchain struct {
	id, title    string
	tools        []knownTool
	hits, misses []string
}

func toolchains() []toolchain {
	return []toolchain{
		goTools(), nodeTools(), pythonTools(), rustTools(), jvmTools(), rubyTools(), dotnetTools(), phpTools(),
		cTools(), otherTools(),
	}
}

func goTools() toolchain {
	return toolchain{
		id:    "routine-go",
		title: "Go",
		tools: []knownTool{
			{
				programs: "go",
				verbs: "- build test vet run fmt fix generate list doc env version help mod work get tool clean " +
					"install/./* install/. install/",
				never: "-w -toolexec --toolexec -exec --exec -modcache -insecure -replace --replace",
				tasks: "run tool generate",
			},
			{
				programs: "gofmt goimports gofumpt golines gci golangci-lint staticcheck revive govulncheck gosec " +
					"errcheck ineffassign deadcode gocyclo dupl gotestsum ginkgo mockgen mockery stringer wire swag " +
					"gopls benchstat templ",
			},
			{programs: "sqlc buf", verbs: "- generate compile vet diff lint format build breaking version"},
		},
		hits:   []string{"go test -race ./...", "golangci-lint run"},
		misses: []string{"go run example.com/tool@latest", "go env -w GOFLAGS=x"},
	}
}

func nodeTools() toolchain {
	const installVerbs = "- install i ci add update up upgrade remove rm uninstall dedupe prune rebuild"
	return toolchain{
		id:    "routine-node",
		title: "JavaScript",
		tools: []knownTool{
			{
				programs: "npm",
				verbs: installVerbs + " test t run run-script start ls list ll why explain outdated audit view info " +
					"show search pack root prefix query fund doctor help clean-install pkg/get config/get " +
					"cache/verify init/",
				never:    "--script-shell --force",
				tasks:    "run run-script",
				installs: installVerbs,
			},
			{programs: "bun", tasks: "*", installs: installVerbs, never: "upgrade create link pm"},
			{
				programs: "pnpm yarn",
				tasks:    "*",
				installs: installVerbs,
				never: "login logout adduser owner tag token config global create link dlx npm set self-update " +
					"setup env store plugin version deprecate team access dist-tag",
			},
			{
				programs: "deno",
				verbs:    "- test lint fmt check task bench cache info doc coverage install/",
				tasks:    "task",
			},
			{
				programs: "tsc tsgo vue-tsc svelte-check jest vitest mocha ava tap uvu jasmine karma c8 nyc eslint " +
					"prettier biome oxlint stylelint standard xo dprint knip depcheck madge tsd publint esbuild " +
					"rollup webpack swc babel tsup parcel postcss tailwindcss sass typedoc markdownlint " +
					"markdownlint-cli2 cspell commitlint lint-staged elm-test htmlhint jshint size-limit " +
					"type-coverage graphql-codegen",
			},
			{
				programs: "vite next nuxt nuxi astro ng nest react-scripts vue-cli-service svelte-kit remix gatsby " +
					"storybook playwright cypress",
				verbs: "- build test lint check dev start serve preview run sync typecheck generate " +
					"prepare info e2e version",
				never: "--record *deploy*",
			},
			{programs: "turbo nx lerna gulp grunt rush npm-run-all run-s run-p", tasks: "*", never: "exec version"},
			{programs: "prisma drizzle-kit", verbs: "- generate validate format check version"},
		},
		hits:   []string{"npm ci", "pnpm --filter web test", "npx vitest run"},
		misses: []string{"npm install -g x", "npm i someone/repo", "npx unknown-package"},
	}
}

func pythonTools() toolchain {
	return toolchain{
		id:    "routine-python",
		title: "Python",
		tools: []knownTool{
			{
				programs: "pip",
				verbs: "- install download wheel uninstall list show freeze check index inspect " +
					"debug help cache/dir",
				installs: "install download wheel",
				never:    "-i* -f*",
			},
			{
				programs: "uv",
				verbs: "- sync lock add remove venv tree export build version pip python/list python/find " +
					"python/pin python/install",
				installs: "sync lock add pip",
				never:    "-i* -f*",
			},
			{
				programs: "poetry pipenv pdm rye hatch",
				verbs: "- install sync lock add remove update show check build export graph list test fmt version " +
					"env/info env/list run",
				installs: "install sync add",
				tasks:    "run",
				never:    "-i --pypi-mirror",
			},
			{
				programs: "conda mamba micromamba",
				verbs:    "- list info search install create activate deactivate env/list env/create env/update",
				installs: "install create env",
				never:    "-c",
			},
			{programs: "pyenv rbenv asdf nvm", verbs: "- versions version which prefix root local use ls list current"},
			{programs: "coverage", tasks: "run"},
			{
				programs: "pytest py.test unittest doctest nose2 nosetests trial behave mypy pyright basedpyright " +
					"pyre ty ruff flake8 pylint pyflakes pycodestyle pydocstyle black isort autopep8 yapf autoflake " +
					"pyupgrade bandit vulture codespell pip-audit pipdeptree pip-compile venv virtualenv ensurepip " +
					"build compileall py_compile json.tool pydoc site sysconfig platform tokenize ast dis cython " +
					"cythonize sphinx sphinx-build djlint radon mutmut interrogate deptry pytype lint-imports " +
					"docformatter stubtest",
			},
			{programs: "pixi", verbs: "- install list tree run", tasks: "run"},
			{programs: "tox nox invoke inv poe django-admin django flask", tasks: "*", never: "exec shell -c"},
			{programs: "pip-sync", installs: "*", never: "-i* -f*"},
			{programs: "mkdocs maturin", verbs: "- build develop"},
			{programs: "alembic", verbs: "- check history heads revision"},
			{programs: "pre-commit", verbs: "- run validate-config"},
		},
		hits:   []string{"python -m pytest -q", "uv run ruff check .", "pip install -e '.[dev]'"},
		misses: []string{"pip install -i https://example.com x", "python -m twine upload"},
	}
}

func rustTools() toolchain {
	return toolchain{
		id:    "routine-rust",
		title: "Rust",
		tools: []knownTool{
			{
				programs: "cargo cross",
				verbs: "- hack build b test t check c clippy fmt run r doc bench fetch tree metadata update add " +
					"remove clean fix nextest audit deny expand llvm-cov tarpaulin insta miri machete udeps outdated " +
					"package vendor generate-lockfile search info new init version xtask make",
				tasks:    "run r xtask make",
				installs: "add",
				never:    "--config",
			},
			{programs: "rustc rustfmt rustdoc"},
			{programs: "rustup", verbs: "- show which toolchain/list target/list component/list"},
			{programs: "wasm-pack trunk mdbook", verbs: "- build test"},
		},
		hits:   []string{"cargo +nightly clippy --all-targets"},
		misses: []string{"cargo publish", "cargo install x"},
	}
}

func jvmTools() toolchain {
	return toolchain{
		id:    "routine-jvm",
		title: "the JVM",
		tools: []knownTool{
			{
				programs: "mvn mvnw mvnd gradle gradlew sbt ant mill lein",
				tasks:    "*",
				never:    "exec:* -I --init-script -Dexec.* jib* *:jib dependency:get --settings",
			},
			{programs: "java", tasks: "*"},
			{programs: "scala-cli", verbs: "- compile test fmt"},
			{
				programs: "javac javap javadoc jar jdeps kotlinc scalac ktlint detekt scalafmt checkstyle " +
					"google-java-format clj-kondo",
			},
		},
		hits:   []string{"./gradlew test --tests '*Parser*'", "mvn -q verify"},
		misses: []string{"mvn deploy", "./gradlew publish"},
	}
}

func rubyTools() toolchain {
	return toolchain{
		id:    "routine-ruby",
		title: "Ruby",
		tools: []knownTool{
			{
				programs: "bundle bundler",
				verbs:    "- install update add check list show info outdated lock audit version",
				installs: "- install add",
			},
			{programs: "jekyll", verbs: "- build doctor"},
			{programs: "gem", verbs: "- list env build contents which info install", installs: "install", never: "-s"},
			{programs: "rspec rubocop standardrb cucumber brakeman reek srb steep yard erb_lint"},
			{programs: "rake rails", tasks: "*", never: "runner r c dbconsole -e -E -p --execute"},
		},
		hits:   []string{"bundle exec rspec", "bin/rails test"},
		misses: []string{"gem push x.gem", "rake db:drop"},
	}
}

func dotnetTools() toolchain {
	return toolchain{
		id:    "routine-dotnet",
		title: ".NET",
		tools: []knownTool{
			{
				programs: "dotnet",
				verbs: "- build test restore run clean format pack publish list add remove new sln msbuild vstest " +
					"csharpier tool/restore tool/list",
				tasks:    "run msbuild",
				installs: "add restore",
				never:    "-s *PublishProfile *PublishContainer",
			},
			{programs: "msbuild", tasks: "*"},
			{programs: "nuget", verbs: "restore", installs: "restore", never: "-Source -source"},
		},
		hits:   []string{"dotnet test --no-restore"},
		misses: []string{"dotnet nuget push x", "dotnet ef database update"},
	}
}

func phpTools() toolchain {
	return toolchain{
		id:    "routine-php",
		title: "PHP",
		tools: []knownTool{
			{
				programs: "composer",
				tasks:    "*",
				installs: "install update require remove",
				never:    "global config create-project self-update",
			},
			{
				programs: "phpunit pest paratest phpstan psalm phpcs phpcbf php-cs-fixer pint phpmd " +
					"rector behat codecept",
			},
		},
		hits:   []string{"composer install", "vendor/bin/phpunit"},
		misses: []string{"composer global require x"},
	}
}

func cTools() toolchain {
	return toolchain{
		id:    "routine-c",
		title: "C and C++",
		tools: []knownTool{
			{
				programs: "cc c++ gcc g++ clang clang++ gfortran as ld ar ranlib strip nasm clang-format clang-tidy " +
					"cppcheck cpplint gcov gcovr lcov llvm-cov pkg-config autoconf automake autoreconf bison flex ldd",
				never: "-wrapper",
			},
			{programs: "ctest", never: "-D -S --dashboard --script Submit submit"},
			{
				programs: "make ninja scons bazel bazelisk buck2",
				tasks:    "*",
				never:    "install --eval -E SHELL .SHELLFLAGS",
			},
			{programs: "cmake", never: "-E -P --install install"},
			{programs: "meson", verbs: "- setup compile test configure"},
			{programs: "conan vcpkg", verbs: "- install build", installs: "install"},
		},
		hits:   []string{"make -j4 test", "cmake --build build"},
		misses: []string{"make install", "cmake -E rm -rf /"},
	}
}

func otherTools() toolchain {
	return toolchain{
		id:    "routine-tools",
		title: "other languages",
		tools: []knownTool{
			{
				programs: "just task mage mix rebar3",
				tasks:    "*",
				never:    "-c --command --shell -e --eval cmd archive.install escript.install",
			},
			{
				programs: "mise",
				verbs:    "- run r tasks ls list current which where doctor version test* lint* fmt build check",
				tasks:    "*",
			},
			{
				programs: "swift zig dart flutter stack cabal dune nimble gleam crystal elm forge luarocks",
				tasks:    "run",
				never:    "publish global",
				verbs: "- build test run fmt format analyze check runtest spec version clean pub/get " +
					"package/resolve deps/download",
			},
			{
				programs: "shellcheck shfmt yamllint actionlint hadolint tflint typos vale taplo stylua luacheck " +
					"busted bats prove swiftlint swiftformat hlint ghc protoc xmllint sqlfluff editorconfig-checker " +
					"dos2unix ctags doxygen kubeconform ast-grep",
			},
			{programs: "terraform tofu", verbs: "- fmt validate version"},
			{programs: "hugo", verbs: "- build version"},
			{programs: "helm", verbs: "- lint version"},
		},
		hits:   []string{"mise run test", "mix test", "shellcheck scripts/test.sh"},
		misses: []string{"just deploy", "terraform apply"},
	}
}
