package shell

import (
	"fmt"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// maxUnrolled bounds the copies of a loop's body, over all the loops around it.
const maxUnrolled = 128

// Each method that follows a statement leaves the state after its success in a.now, and returns
// the state after its failure: nil if it cannot fail.

// settle goes on whether or not the last statement failed.
func (a *analyser) settle(failed *state) { a.now = join(a.now, failed) }

func (a *analyser) stmts(list []*syntax.Stmt) (failed *state) {
	for _, s := range list {
		a.settle(failed)
		failed = a.stmt(s)
	}
	return failed
}

func (a *analyser) stmt(s *syntax.Stmt) (failed *state) {
	a.spend(stepCost + variableCost*len(a.now.variables))
	if s.Background || s.Coprocess {
		a.subshell(func() { a.redirected(s) })
		return nil
	}
	failed = a.redirected(s)
	if s.Negated {
		a.settle(failed)
		return a.now
	}
	return failed
}

func (a *analyser) command(node syntax.Command) (failed *state) {
	switch node := node.(type) {
	case nil:
	case *syntax.CallExpr:
		return a.call(node)
	case *syntax.BinaryCmd:
		if node.Op == syntax.AndStmt || node.Op == syntax.OrStmt {
			return a.chain(node)
		}
		a.pipeline(node)
	case *syntax.Block:
		a.nested(func() { failed = a.stmts(node.Stmts) })
		return failed
	case *syntax.Subshell:
		a.subshell(func() { a.stmts(node.Stmts) })
	case *syntax.IfClause:
		a.branch(func() { a.ifClause(node) })
	case *syntax.CaseClause:
		a.branch(func() { a.caseClause(node) })
	case *syntax.WhileClause:
		a.repeat(func() { a.whileRound(node) })
	case *syntax.ForClause:
		a.forClause(node)
	case *syntax.FuncDecl:
		a.declared = append(a.declared, node.Body)
		if node.Name == nil {
			a.doubt("it declares a function with no name")
			break
		}
		a.store(node.Name.Value+"()", variable{body: node.Body})
		return nil
	case *syntax.DeclClause:
		a.declare(node)
		return nil
	case *syntax.TimeClause:
		if node.Stmt != nil {
			a.nested(func() { failed = a.stmt(node.Stmt) })
		}
		return failed
	case *syntax.TestClause:
		a.condition(node.X)
	case *syntax.ArithmCmd, *syntax.LetClause:
		a.arithmetic(node)
	case *syntax.CoprocClause:
		a.doubt("it starts a coprocess")
		a.subshell(func() { a.stmt(node.Stmt) })
	default:
		a.doubt(fmt.Sprintf("it uses syntax that is not followed (%T)", node))
	}
	return a.now
}

// links flattens a chain or a pipeline, which the parser nests to the left, last link first.
func links(node *syntax.BinaryCmd) []*syntax.BinaryCmd {
	isChain := func(n *syntax.BinaryCmd) bool { return n.Op == syntax.AndStmt || n.Op == syntax.OrStmt }
	all := []*syntax.BinaryCmd{node}
	for {
		left, ok := node.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isChain(left) != isChain(node) || node.X.Negated || len(node.X.Redirs) > 0 {
			return all
		}
		node, all = left, append(all, left)
	}
}

func (a *analyser) chain(node *syntax.BinaryCmd) *state {
	all, branches := links(node), a.branches
	failed := a.stmt(all[len(all)-1].X)
	for _, link := range slices.Backward(all) {
		if link.Op == syntax.AndStmt {
			if failed != nil {
				a.branches = branches + 1
			}
			failed = join(a.stmt(link.Y), failed)
			continue
		}
		a.branches = branches + 1
		succeeded := a.now
		if failed != nil {
			a.now = failed
		}
		failed = a.stmt(link.Y)
		a.now = join(succeeded, a.now)
	}
	a.branches = branches
	return failed
}

func (a *analyser) pipeline(node *syntax.BinaryCmd) {
	all, stdin, now := links(node), a.stdin, a.now
	stage := all[len(all)-1].X
	for _, link := range slices.Backward(all) {
		a.stdin = a.capture(func() { a.stmt(stage) })
		a.now, stage = now, link.Y
	}
	a.stmt(stage)
	a.stdin, a.now = stdin, now
}

// branch runs f, which may or may not happen.
func (a *analyser) branch(f func()) {
	a.branches++
	a.nested(f)
	a.branches--
}

func (a *analyser) maybe(list []*syntax.Stmt) {
	before := a.now
	failed := a.stmts(list)
	a.now = join(join(a.now, failed), before)
}

func (a *analyser) ifClause(node *syntax.IfClause) {
	var after *state
	for ; node != nil; node = node.Else {
		otherwise := a.stmts(node.Cond)
		if otherwise == nil && len(node.Cond) > 0 {
			otherwise = a.now
		}
		failed := a.stmts(node.Then)
		after = join(after, join(a.now, failed))
		a.now = otherwise
	}
	a.now = join(after, a.now)
}

func (a *analyser) caseClause(node *syntax.CaseClause) {
	a.text(node.Word)
	for _, item := range node.Items {
		for _, pattern := range item.Patterns {
			a.text(pattern)
		}
		a.maybe(item.Stmts)
	}
}

func (a *analyser) whileRound(node *syntax.WhileClause) {
	failed := a.stmts(node.Cond)
	if node.Until {
		a.settle(failed)
	}
	a.maybe(node.Do)
	a.settle(failed)
}

// repeat follows a loop's body until another round would teach nothing new.
func (a *analyser) repeat(body func()) {
	for {
		before := a.now
		a.round(body)
		if a.now = join(before, a.now); a.now.equal(before) {
			return
		}
	}
}

// round runs a body that break, continue or return may leave early.
func (a *analyser) round(body func()) {
	outer := a.left
	a.left = nil
	a.branch(body)
	a.now, a.left = join(a.now, a.left), join(outer, a.left)
}

func (a *analyser) forClause(node *syntax.ForClause) {
	loop, ok := node.Loop.(*syntax.WordIter)
	if !ok {
		a.arithmetic(node.Loop)
		a.repeat(func() { a.maybe(node.Do) })
		return
	}
	items := a.fields(loop.Items)
	if len(items) == 0 || len(items)*a.unrolled > maxUnrolled || node.Select {
		items = Args{{Text: "$" + loop.Name.Value, Open: true, Taint: items.taint()}}
	}
	a.unrolled *= len(items)
	for _, item := range items {
		body := func() { a.assignValue(loop.Name.Value, item, false); a.settle(a.stmts(node.Do)) }
		if item.Exact() {
			a.round(body)
		} else {
			a.repeat(body)
		}
	}
	a.unrolled /= len(items)
}
