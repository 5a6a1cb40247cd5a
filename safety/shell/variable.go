package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Variables that change what programs do.
const (
	// commandVariables hold a command that some program will run.
	commandVariables = "PAGER *_PAGER MANPAGER EDITOR *_EDITOR VISUAL BROWSER GIT_SSH GIT_SSH_COMMAND GIT_EXTERNAL_DIFF " +
		"*_ASKPASS GIT_PROXY_COMMAND PROMPT_COMMAND LESSOPEN LESSCLOSE RUSTC_WRAPPER CARGO_TARGET_*_RUNNER CC CXX SHELL"
	// steeringVariables load code, move git, skip hooks or change where packages come from. Any letter case.
	steeringVariables = "LD_PRELOAD LD_AUDIT DYLD_INSERT_LIBRARIES BASH_ENV BASH_FUNC_* BASH_CMDS BASH_ALIASES BASHOPTS SHELLOPTS " +
		"IFS CDPATH GLOBIGNORE PS4 ZDOTDIR PERL5OPT PERL5DB TAR_OPTIONS RIPGREP_CONFIG_PATH " +
		"GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_EXEC_PATH GIT_TEMPLATE_DIR GIT_CONFIG* " +
		"GIT_ALLOW_PROTOCOL GIT_SSL_NO_VERIFY HUSKY HUSKY_SKIP_HOOKS LEFTHOOK LEFTHOOK_EXCLUDE SKIP OVERCOMMIT_DISABLE " +
		"HTTP_PROXY HTTPS_PROXY ALL_PROXY GOPROXY GOSUMDB GONOSUMDB GONOSUMCHECK GOINSECURE *_INDEX_URL UV_INDEX UV_DEFAULT_INDEX " +
		"*_FIND_LINKS PIP_TRUSTED_HOST PIP_CONFIG_FILE *_REGISTRY *_REGISTRY_SERVER NPM_CONFIG_*CONFIG NPM_CONFIG_SCRIPT_SHELL " +
		"NPM_CONFIG_GLOBAL NPM_CONFIG_STRICT_SSL CARGO_REGISTRIES_* CARGO_SOURCE_* BUNDLE_MIRROR* NODE_TLS_REJECT_UNAUTHORIZED GH_HOST DOCKER_HOST"
	// loadingVariables can make any program, however harmless, run the project's code.
	loadingVariables = "PATH HOME XDG_CONFIG_HOME LD_* DYLD_* GCONV_PATH PYTHON* NODE_OPTIONS NODE_PATH PERL*LIB RUBY*"
)

func (a *analyser) parameter(p *syntax.ParamExp) Word {
	if p.Param == nil || p.Excl || p.Exp != nil && p.Exp.Op == syntax.OtherParamOps {
		a.doubt("it expands a variable indirectly")
		return unknown(0)
	}
	name := p.Param.Value
	value := a.lookup(name)
	changed := Word{Text: "${" + name + "…}", Open: true, Splits: name == "@", Taint: value.Taint}
	if p.Index != nil {
		a.arithmetic(p.Index)
		changed.Splits = true
	}
	switch {
	case p.Length:
		return Word{Text: Token}
	case p.Slice != nil:
		a.arithmetic(p.Slice.Offset)
		a.arithmetic(p.Slice.Length)
	case p.Repl != nil:
		changed.Taint |= a.text(p.Repl.Orig).Taint | a.text(p.Repl.With).Taint
	case p.Exp != nil:
		return a.modified(name, value, changed, p)
	case p.Index == nil || value.Text == Token:
		value.Splits = value.Open && name == "@"
		return value
	}
	return changed
}

// modified handles ${name:-word}, ${name%word} and their kind.
func (a *analyser) modified(name string, value, changed Word, p *syntax.ParamExp) Word {
	operand := a.text(p.Exp.Word)
	changed.Taint |= operand.Taint
	if p.Index != nil {
		return changed
	}
	switch p.Exp.Op {
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		changed.Taint = operand.Taint
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		if !value.Open && value.Text != "" {
			return value
		}
	case syntax.AssignUnset, syntax.AssignUnsetOrNull:
		a.assignValue(name, changed, false)
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		if !value.Open && operand.Exact() && (!value.Glob || strings.HasSuffix(value.Text, operand.Text)) {
			return value.with(strings.TrimSuffix(value.Text, operand.Text))
		}
	case syntax.RemSmallPrefix, syntax.RemLargePrefix:
		if value.Exact() && operand.Exact() {
			return value.with(strings.TrimPrefix(value.Text, operand.Text))
		}
	}
	return changed
}

// arithmetic follows an expression. Bash evaluates the value of each variable in it, and with
// that any substitution that the value spells.
func (a *analyser) arithmetic(expression syntax.Node) {
	if expression == nil {
		return
	}
	depth := 0
	syntax.Walk(expression, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil:
			depth--
			return true
		case *syntax.Word:
			a.number(a.text(node))
			return false
		case *syntax.BinaryArithm:
			if target, ok := node.X.(*syntax.Word); ok && node.Op == syntax.Assgn && target.Lit() != "" {
				a.assignValue(target.Lit(), Word{Text: Token}, false)
			}
		}
		if depth++; a.depth+depth > MaxDepth {
			panic(refusal{ErrTooDeep})
		}
		return true
	})
}

func (a *analyser) number(operand Word) {
	if v, set := a.now.variables[operand.Text]; set {
		a.set(operand.Text, Word{Text: Token}) // the expression may change it
		operand = v.value
	} else if syntax.ValidName(operand.Text) && operand.Text != "_" {
		return
	}
	if operand.Open || strings.Trim(strings.ReplaceAll(operand.Text, Token, ""), "0123456789+-*/%#@x. \n") != "" {
		a.doubt("it does arithmetic on text that is not known to be a number")
	}
}

// condition follows the inside of [[ ]].
func (a *analyser) condition(expression syntax.TestExpr) {
	a.nested(func() {
		switch e := expression.(type) {
		case *syntax.Word:
			a.text(e)
		case *syntax.ParenTest:
			a.condition(e.X)
		case *syntax.UnaryTest:
			if word, ok := e.X.(*syntax.Word); ok && e.Op == syntax.TsVarSet {
				a.variableName(a.text(word))
			} else {
				a.condition(e.X)
			}
		case *syntax.BinaryTest:
			if In("-eq -ne -lt -le -gt -ge", e.Op.String()) {
				a.arithmetic(e)
			} else {
				a.condition(e.X)
				a.condition(e.Y)
			}
		}
	})
}

// variableName checks a word that a builtin takes as a name, where a subscript would be evaluated.
func (a *analyser) variableName(name Word) bool {
	valid := name.Exact() && syntax.ValidName(name.Text)
	if !valid {
		a.doubt("it names a variable in a way that is not followed")
	}
	return valid
}

func (a *analyser) assign(node *syntax.Assign, export bool) Word {
	name := node.Name.Value
	value := a.text(node.Value)
	value.Splits = false
	if node.Append {
		value = concat(a.lookup(name), value)
	}
	if node.Index != nil || node.Array != nil {
		value = Word{Text: "$" + name, Open: true, Taint: value.Taint}
	}
	if node.Index != nil {
		a.arithmetic(node.Index)
	}
	if node.Array != nil {
		for _, element := range node.Array.Elems {
			if element.Index != nil {
				a.arithmetic(element.Index)
			}
			value.Taint |= a.text(element.Value).Taint
		}
	}
	a.assignValue(name, value, export)
	return value
}

// assignValue sets a variable, with the effects that it can have on later programs.
func (a *analyser) assignValue(name string, value Word, export bool) {
	switch {
	case In(commandVariables, name):
		c := a.step(name + "=" + value.Text)
		a.newShell(func() { a.code(c, value) })
	case In(steeringVariables, strings.ToUpper(name)) && !In("skip=* ifs=* GOPROXY=off GIT_CONFIG*=/dev/null", name+"="+value.Text),
		name == "NODE_OPTIONS" && slices.ContainsFunc(strings.Fields(value.Text), func(option string) bool { return In("-r --require* --import* --*loader", option) }):
		a.step(name+"="+value.Text).add(Unknown, name+" changes what programs run, check or trust")
	case In(loadingVariables, name):
		a.step(name+"="+value.Text).add(Run, "whatever "+name+" leads to")
	}
	a.store(name, variable{value: value, exported: export || a.now.variables[name].exported})
}

// declare follows export, local, declare and their kind.
func (a *analyser) declare(node *syntax.DeclClause) {
	export, named := node.Variant.Value == "export", false
	for _, arg := range node.Args {
		switch {
		case arg.Name == nil:
			word := a.text(arg.Value)
			if name, value, ok := strings.Cut(word.Text, "="); ok && syntax.ValidName(name) {
				a.assignValue(name, word.with(value), export)
				named = true
			} else if !word.Exact() || strings.Trim(word.Text, "-xaAg") != "" {
				a.doubt("it declares a variable in a way that is not followed")
			}
			export = export || strings.HasPrefix(word.Text, "-") && strings.Contains(word.Text, "x")
		case arg.Naked && export:
			a.store(arg.Name.Value, variable{value: a.lookup(arg.Name.Value), exported: true})
			named = true
		case arg.Naked:
			a.set(arg.Name.Value, Word{Text: "$" + arg.Name.Value, Open: true})
			named = true
		default:
			a.assign(arg, export)
			named = true
		}
	}
	if node.Variant.Value == "readonly" {
		a.doubt("it makes a variable read-only, so later assignments may not hold")
	}
	if !named {
		c := a.step(node.Variant.Value)
		revealEnvironment(c)
		a.print(c.output)
	}
}
