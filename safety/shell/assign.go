package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Variables that change what programs do.
const (
	// commandVariables hold a command that some program will run.
	commandVariables = "PAGER *_PAGER MANPAGER EDITOR *_EDITOR VISUAL BROWSER GIT_EXTERNAL_DIFF " +
		"PROMPT_COMMAND LESSOPEN LESSCLOSE RUSTC_WRAPPER CARGO_TARGET_*_RUNNER CC CXX SHELL"
	// behaviourVariables load code, point git elsewhere, skip hooks or change where packages come from.
	// They match in any letter case.
	behaviourVariables = "LD_PRELOAD LD_AUDIT DYLD_INSERT_LIBRARIES BASH_ENV BASH_FUNC_* BASH_CMDS BASH_ALIASES " +
		"BASHOPTS SHELLOPTS IFS CDPATH GLOBIGNORE PS4 ZDOTDIR PERL5OPT PERL5DB TAR_OPTIONS RIPGREP_CONFIG_PATH " +
		"GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_EXEC_PATH GIT_TEMPLATE_DIR " +
		"GIT_CONFIG* GIT_SSH GIT_SSH_COMMAND GIT_PROXY_COMMAND *_ASKPASS GIT_AUTHOR_DATE GIT_COMMITTER_DATE " +
		"GIT_ALLOW_PROTOCOL GIT_SSL_NO_VERIFY HUSKY HUSKY_SKIP_HOOKS LEFTHOOK LEFTHOOK_EXCLUDE SKIP " +
		"OVERCOMMIT_DISABLE HTTP_PROXY HTTPS_PROXY ALL_PROXY GOPROXY GOSUMDB GONOSUMDB GONOSUMCHECK GOINSECURE " +
		"*_INDEX_URL UV_INDEX UV_DEFAULT_INDEX *_FIND_LINKS PIP_TRUSTED_HOST PIP_CONFIG_FILE *_REGISTRY " +
		"*_REGISTRY_SERVER NPM_CONFIG_*CONFIG NPM_CONFIG_SCRIPT_SHELL NPM_CONFIG_GLOBAL NPM_CONFIG_STRICT_SSL " +
		"CARGO_REGISTRIES_* CARGO_SOURCE_* BUNDLE_MIRROR* NODE_TLS_REJECT_UNAUTHORIZED GH_HOST DOCKER_HOST"
	// loadingVariables can make any program, however harmless, run the project's code.
	loadingVariables = "PATH HOME XDG_CONFIG_HOME LD_* DYLD_* GCONV_PATH PYTHON* NODE_OPTIONS NODE_PATH PERL*LIB RUBY*"
)

func (a *analyser) assign(node *syntax.Assign, export bool) Word {
	name := node.Name.Value
	value := a.expandText(node.Value)
	value.MaySplit = false
	if node.Append {
		value = concat(a.lookup(name), value)
	}
	if node.Index != nil || node.Array != nil {
		value = unknownVariable(name, value.Taint)
	}
	if node.Index != nil {
		a.arithmetic(node.Index)
	}
	if node.Array != nil {
		for _, element := range node.Array.Elems {
			if element.Index != nil {
				a.arithmetic(element.Index)
			}
			value.Taint |= a.expandText(element.Value).Taint
		}
	}
	a.assignValue(name, value, export)
	return value
}

// assignValue sets a variable, with the effects that it can have on later programs.
func (a *analyser) assignValue(name string, value Word, export bool) {
	switch {
	case In("RANDOM SRANDOM OPTIND HISTCMD SECONDS BASHPID MAILCHECK", name):
		a.checkNumber(value)
	case In(commandVariables, name):
		c := a.addPseudoCommand(name + "=" + value.Text)
		a.newShell(func() { a.evalCode(c, value) })
	case changesBehaviour(name, value.Text):
		a.addPseudoCommand(name+"="+value.Text).add(Unknown, name+" changes what programs run, check or trust")
	case In(loadingVariables, name):
		a.addPseudoCommand(name+"="+value.Text).add(Run, "whatever "+name+" leads to")
	}
	a.store(name, variable{value: value, exported: export || a.state.variables[name].exported})
}

// changesBehaviour reports whether the assignment changes what programs run, check or trust.
func changesBehaviour(name, value string) bool {
	if name == "NODE_OPTIONS" {
		loadsCode := func(option string) bool { return In("-r --require* --import* --*loader", option) }
		return slices.ContainsFunc(strings.Fields(value), loadsCode)
	}
	const harmless = "skip=* ifs=* GOPROXY=off GIT_CONFIG*=/dev/null"
	return In(behaviourVariables, strings.ToUpper(name)) && !In(harmless, name+"="+value)
}

// declare follows export, local, declare and similar builtins.
func (a *analyser) declare(node *syntax.DeclClause) {
	export, named := node.Variant.Value == "export", false
	for _, arg := range node.Args {
		switch {
		case arg.Name == nil:
			word := a.expandText(arg.Value)
			name, value, ok := strings.Cut(word.Text, "=")
			if ok && syntax.ValidName(name) && !strings.HasPrefix(value, "(") {
				a.assignValue(name, word.withText(value), export)
				named = true
			} else if !word.Exact() || strings.Trim(word.Text, "-xaAg") != "" {
				a.addUnknown("it declares a variable in a way that is not followed")
			}
			if strings.HasPrefix(word.Text, "-") && strings.Contains(word.Text, "x") {
				export = true
			}
		case arg.Naked && export:
			a.store(arg.Name.Value, variable{value: a.lookup(arg.Name.Value), exported: true})
			named = true
		case arg.Naked:
			a.set(arg.Name.Value, unknownVariable(arg.Name.Value, 0))
			named = true
		default:
			value := a.assign(arg, export)
			unknownAfterOption := value.Dynamic && node.Args[0].Name == nil // the option may be -a
			mayBeArray := strings.HasPrefix(value.Text, "(") || unknownAfterOption
			if arg.Array == nil && !export && mayBeArray {
				a.addUnknown("it declares an array from text")
			}
			named = true
		}
	}
	if node.Variant.Value == "readonly" {
		a.addUnknown("it makes a variable read-only, so later assignments may not hold")
	}
	if !named {
		c := a.addPseudoCommand(node.Variant.Value)
		revealEnvironment(c)
		a.print(c.output)
	}
}
