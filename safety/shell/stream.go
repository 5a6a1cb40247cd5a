package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// stream collects what commands print into a pipe, a file or a substitution.
type stream struct {
	content  wordBuilder
	branches int
}

func (a *analyser) print(output Word) {
	if a.stdout == nil || output == (Word{}) {
		return
	}
	a.spend(len(output.Text))
	isConditional := a.branches > a.stdout.branches
	if isConditional && strings.TrimSpace(output.Text) != ScalarPlaceholder {
		output.Dynamic = true
	}
	a.stdout.content.add(output)
}

// capture returns what f prints.
func (a *analyser) capture(f func()) Word {
	outer := a.stdout
	a.stdout = &stream{branches: a.branches}
	f()
	output := a.stdout.content.build()
	a.stdout = outer
	if output.Dynamic && output.Search == nil && !strings.HasPrefix(output.Text, "$") {
		output.Text = "${…}\n" + output.Text
	}
	return output
}

func (a *analyser) substitute(stmts []*syntax.Stmt) Word {
	wrapper := a.wrapper
	a.wrapper = nil
	output := a.capture(func() {
		a.subshell(func() {
			if isOnlyInputRedirect(stmts) {
				stdin := a.stdin
				a.redirect(stmts[0].Redirs[0])
				a.print(a.stdin)
				a.stdin = stdin
				return
			}
			a.stmts(stmts)
		})
	})
	a.wrapper = wrapper
	return output
}

// isOnlyInputRedirect reports whether the statements are the inside of $(<file).
func isOnlyInputRedirect(stmts []*syntax.Stmt) bool {
	return len(stmts) == 1 && stmts[0].Cmd == nil && len(stmts[0].Redirs) == 1 && stmts[0].Redirs[0].Op == syntax.RdrIn
}

// processFile turns <(…) and >(…) into the name of a file.
func (a *analyser) processFile(node *syntax.ProcSubst) Word {
	stdin := a.stdin
	if node.Op == syntax.CmdOut {
		a.stdin = unknownWord(stdin.Taint)
	}
	content := a.substitute(node.Stmts)
	a.stdin = stdin
	name := "/dev/fd/" + strconv.Itoa(100+len(a.files))
	a.recordContent(name, content, false)
	return Word{Text: name}
}

// redirected follows a statement with its redirects.
func (a *analyser) redirected(s *syntax.Stmt) (failed *state) {
	if len(s.Redirs) == 0 {
		return a.command(s.Cmd)
	}
	stdin, before := a.stdin, a.state
	var target *Command
	var appends bool
	for _, r := range s.Redirs {
		switch c := a.redirect(r); {
		case c == nil:
		case r.N == nil || r.N.Value == "1":
			target, appends = c, r.Op == syntax.AppOut || r.Op == syntax.AppAll
		default:
			a.recordOutput(c, unknownWord(0), true)
		}
	}
	if target == nil {
		failed = a.command(s.Cmd)
	} else {
		output := a.capture(func() { failed = a.command(s.Cmd) })
		a.recordOutput(target, output, appends)
		goesToStream := len(target.Effects) == 0 && target.Program != "> /dev/null"
		if target.Has(Network) || goesToStream {
			a.print(unknownWord(output.Taint))
		}
	}
	a.stdin = stdin
	if target != nil && len(target.Effects) == 0 {
		return failed
	}
	return join(failed, before)
}

// redirect applies one redirect. It returns the Command that stands for an output redirect, and nil for input.
func (a *analyser) redirect(r *syntax.Redirect) *Command {
	if r.N != nil && strings.HasPrefix(r.N.Value, "{") {
		a.addUnknown("it keeps a descriptor in a variable")
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		a.setStdin(r, a.hereDocument(r))
		return nil
	case syntax.WordHdoc:
		a.setStdin(r, concat(a.expandText(r.Word), Word{Text: "\n"}))
		return nil
	}
	names := a.fields([]*syntax.Word{r.Word})
	name := names.At(0)
	c := &Command{Program: r.Op.String() + " " + name.Text, FullyModelled: true}
	duplicates := r.Op == syntax.DplIn || r.Op == syntax.DplOut
	switch {
	case duplicates && name.Exact() && strings.Trim(name.Text, "0123456789-") == "":
		if r.Op == syntax.DplIn {
			a.setStdin(r, unknownWord(0))
			return nil
		}
	case strings.HasPrefix(name.Text, "/dev/tcp/") || strings.HasPrefix(name.Text, "/dev/udp/"):
		host, _, _ := strings.Cut(name.Text[len("/dev/tcp/"):], "/")
		c.Effects = append(c.Effects, Effect{Kind: Network, Text: host, Taint: name.Taint})
		a.stdin = unknownWord(a.stdin.Taint)
		if r.Op != syntax.RdrOut && r.Op != syntax.AppOut {
			a.stdin.Taint |= Downloaded
		}
	case r.Op == syntax.RdrIn:
		a.setStdin(r, a.read(c, name))
	default:
		a.addEffect(c, Effect{Kind: Write}, names...)
	}
	if len(c.Effects) > 0 {
		a.commands = append(a.commands, c)
	}
	if r.Op == syntax.RdrIn {
		return nil
	}
	return c
}

func (a *analyser) setStdin(r *syntax.Redirect, content Word) {
	if r.N != nil && r.N.Value != "0" {
		content = unknownWord(content.Taint | a.stdin.Taint)
	}
	a.stdin = content
}

func (a *analyser) hereDocument(r *syntax.Redirect) Word {
	if r.Hdoc == nil {
		return Word{Text: "\n"}
	}
	var body Word
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		body = a.literal(r.Hdoc.Lit())
	} else {
		body = a.quoted(r.Hdoc.Parts, "$`\\")
	}
	if r.Op == syntax.DashHdoc {
		var stripped strings.Builder
		for line := range strings.Lines(body.Text) {
			stripped.WriteString(strings.TrimLeft(line, "\t"))
		}
		body.Text = stripped.String()
	}
	return body
}

// recordOutput records that content goes to the files that the command writes, and to the hosts that it talks to.
func (a *analyser) recordOutput(c *Command, content Word, appends bool) {
	for i, e := range c.Effects {
		switch {
		case e.Kind == Network:
			c.Effects[i].Taint |= content.Taint
		case e.Kind == Write && e.Path != "":
			a.recordContent(e.Path, content, appends)
			if !appends && !content.Dynamic && strings.TrimSpace(content.Text) == "" {
				e.Kind = Delete // all that the file held is gone
				c.Effects = append(c.Effects, e)
			}
		}
	}
}

// recordContent keeps a file's content, so that a later command that runs or sends the file can be analysed.
func (a *analyser) recordContent(path string, content Word, appends bool) {
	oldMayRemain := appends || a.branches > 0
	if old, known := a.files[path]; known && oldMayRemain {
		if old.Dynamic || len(old.Text) > maxPath { // copying it for each line appended would take quadratic time
			old = unknownWord(old.Taint)
		}
		content = concat(old, content)
		content.Dynamic = content.Dynamic || !appends || a.branches > 0
	}
	if a.files == nil {
		a.files = map[string]Word{}
	}
	a.spend(len(content.Text))
	a.files[path] = content
}
