package shell

import (
	"fmt"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// maxUnrolled bounds how many times a for loop's body is followed, multiplied over nested loops.
const maxUnrolled = 128

// Each method that follows a statement leaves the state after its success in a.state, and returns
// the state after its failure: nil if it cannot fail.

// mergeFailure merges in the state after a failure, for code that runs whether or not the last statement failed.
func (a *analyser) mergeFailure(failed *state) { a.state = join(a.state, failed) }

func (a *analyser) stmts(list []*syntax.Stmt) (failed *state) {
	for _, s := range list {
		a.mergeFailure(failed)
		failed = a.stmt(s)
	}
	return failed
}

func (a *analyser) stmt(s *syntax.Stmt) (failed *state) {
	a.spend(stepCost + variableCost*len(a.state.variables))
	if s.Background || s.Coprocess {
		a.subshell(func() { a.redirected(s) })
		return nil
	}
	failed = a.redirected(s)
	if s.Negated {
		a.mergeFailure(failed)
		return a.state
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
			a.addUnknown("it declares a function with no name")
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
		a.testExpr(node.X)
	case *syntax.ArithmCmd, *syntax.LetClause:
		a.arithmetic(node)
	case *syntax.CoprocClause:
		a.addUnknown("it starts a coprocess")
		a.subshell(func() { a.stmt(node.Stmt) })
	default:
		a.addUnknown(fmt.Sprintf("it uses syntax that is not followed (%T)", node))
	}
	return a.state
}

// flatten flattens an && or || chain, or a pipeline, which the parser nests to the left. The last link comes first.
func flatten(node *syntax.BinaryCmd) []*syntax.BinaryCmd {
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
	all, branches := flatten(node), a.branches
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
		succeeded := a.state
		if failed != nil {
			a.state = failed
		}
		failed = a.stmt(link.Y)
		a.state = join(succeeded, a.state)
	}
	a.branches = branches
	return failed
}

func (a *analyser) pipeline(node *syntax.BinaryCmd) {
	all, stdin, saved := flatten(node), a.stdin, a.state
	stage := all[len(all)-1].X
	for _, link := range slices.Backward(all) {
		a.stdin = a.capture(func() { a.stmt(stage) })
		a.state, stage = saved, link.Y
	}
	a.stmt(stage)
	a.stdin, a.state = stdin, saved
}

// branch runs f as code that bash may skip.
func (a *analyser) branch(f func()) {
	a.branches++
	a.nested(f)
	a.branches--
}

// optionalStmts follows statements that may not run, and keeps what is true either way.
func (a *analyser) optionalStmts(list []*syntax.Stmt) {
	before := a.state
	failed := a.stmts(list)
	a.state = join(join(a.state, failed), before)
}

func (a *analyser) ifClause(node *syntax.IfClause) {
	var after *state
	for ; node != nil; node = node.Else {
		otherwise := a.stmts(node.Cond)
		if otherwise == nil && len(node.Cond) > 0 {
			otherwise = a.state
		}
		failed := a.stmts(node.Then)
		after = join(after, join(a.state, failed))
		a.state = otherwise
	}
	a.state = join(after, a.state)
}

func (a *analyser) caseClause(node *syntax.CaseClause) {
	a.expandText(node.Word)
	for _, item := range node.Items {
		for _, pattern := range item.Patterns {
			a.expandText(pattern)
		}
		a.optionalStmts(item.Stmts)
	}
}

func (a *analyser) whileRound(node *syntax.WhileClause) {
	failed := a.stmts(node.Cond)
	if node.Until {
		a.mergeFailure(failed)
	}
	a.optionalStmts(node.Do)
	a.mergeFailure(failed)
}

// repeat follows a loop's body until the state stops changing.
func (a *analyser) repeat(body func()) {
	for {
		before := a.state
		a.runBody(body)
		if a.state = join(before, a.state); a.state.equal(before) {
			return
		}
	}
}

// runBody follows, once, the body of a loop or function, which break, continue or return may leave early.
func (a *analyser) runBody(body func()) {
	outer := a.earlyExit
	a.earlyExit = nil
	a.branch(body)
	a.state, a.earlyExit = join(a.state, a.earlyExit), join(outer, a.earlyExit)
}

func (a *analyser) forClause(node *syntax.ForClause) {
	loop, ok := node.Loop.(*syntax.WordIter)
	if !ok {
		a.arithmetic(node.Loop)
		a.repeat(func() { a.optionalStmts(node.Do) })
		return
	}
	items := a.fields(loop.Items)
	if len(items) == 0 || len(items)*a.unrolled > maxUnrolled || node.Select {
		items = Args{{Text: "$" + loop.Name.Value, Dynamic: true, Taint: items.taint()}}
	}
	a.unrolled *= len(items)
	for _, item := range items {
		body := func() { a.assignValue(loop.Name.Value, item, false); a.mergeFailure(a.stmts(node.Do)) }
		if item.Exact() {
			a.runBody(body)
		} else {
			a.repeat(body)
		}
	}
	a.unrolled /= len(items)
}
