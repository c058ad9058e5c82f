package script

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// unknown stands for a part of a word that only the running shell knows.
	unknown = "$"
	// maxScript is the longest argument that Linux passes to a program.
	maxScript = 128 << 10
)

// A shell follows a script for as long as it is sure what runs.
type shell struct {
	lines     [][]string
	functions map[string]*syntax.Stmt
	lost      bool // the script may have ended, or may talk to another cluster
}

// scriptLines returns the arguments of each kubectl that a script is sure to run, and whose failure it does not expect.
func scriptLines(script string) [][]string {
	if len(script) > maxScript || !strings.Contains(script, "kubectl") || strings.Contains(script, "KUBECONFIG") {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	s := shell{functions: map[string]*syntax.Stmt{}}
	s.run(file.Stmts...)
	return s.lines
}

func (s *shell) run(statements ...*syntax.Stmt) {
	for _, statement := range statements {
		if s.lost || statement == nil {
			return
		}
		switch c := statement.Cmd.(type) {
		case *syntax.CallExpr:
			s.substitute(c)
			s.call(words(c.Args))
		case *syntax.DeclClause:
			s.substitute(c)
		case *syntax.Block:
			s.run(c.Stmts...)
		case *syntax.Subshell:
			s.run(c.Stmts...)
		case *syntax.TimeClause:
			s.run(c.Stmt)
		case *syntax.FuncDecl:
			if c.Name != nil {
				s.functions[c.Name.Value] = c.Body
			}
		case *syntax.BinaryCmd:
			s.binary(c)
		case *syntax.WhileClause:
			if len(c.Cond) > 0 && c.Until != c.Cond[0].Negated { // a wait for success, which never ends without the right
				s.run(c.Cond...)
			}
			s.pass(c)
		case *syntax.ForClause:
			if list, ok := c.Loop.(*syntax.WordIter); ok && slices.ContainsFunc(words(list.Items), func(item string) bool { return item != unknown }) {
				s.run(c.Do...)
			} else if s.pass(c); ok {
				s.substitute(list)
			}
		case *syntax.IfClause, *syntax.CaseClause:
			s.pass(c)
		}
	}
}

func (s *shell) binary(c *syntax.BinaryCmd) {
	first, _ := c.X.Cmd.(*syntax.CallExpr)
	_, isTest := c.X.Cmd.(*syntax.TestClause)
	isTest = isTest || first != nil && len(first.Args) > 0 && slices.Contains([]string{"[", "test", "grep", "false"}, words(first.Args)[0])
	switch _, fails := ends(c.Y); {
	case c.Op == syntax.OrStmt && fails: // a || exit 1
		s.run(c.X)
	case c.Op == syntax.OrStmt, c.Op == syntax.AndStmt && (isTest || c.X.Negated):
		s.pass(c)
	default:
		s.run(c.X, c.Y)
	}
}

// pass skips what may or may not run. If that can end the script with success, nothing after it is sure.
func (s *shell) pass(n syntax.Node) {
	succeeds, _ := ends(n)
	s.lost = s.lost || succeeds
}

// ends tells in which ways a part of a script can leave the rest undone.
func ends(n syntax.Node) (succeeds, fails bool) {
	for n := range syntax.Preorder(n) {
		if c, ok := n.(*syntax.CallExpr); ok && len(c.Args) > 0 {
			switch args := append(words(c.Args), "0"); {
			case args[0] == "exit" && args[1] != "0":
				fails = true
			case args[0] == "exit", args[0] == "return", args[0] == "exec" && len(c.Args) > 1:
				succeeds = true
			}
		}
	}
	return succeeds, fails && !succeeds
}

// substitute runs the command substitutions of a command.
func (s *shell) substitute(n syntax.Node) {
	syntax.Walk(n, func(n syntax.Node) bool {
		inner, ok := n.(*syntax.CmdSubst)
		if ok {
			s.run(inner.Stmts...)
		}
		_, isDefault := n.(*syntax.ParamExp) // ${a:-$(b)} may not run b
		return !ok && !isDefault
	})
}

func (s *shell) call(args []string) {
	if len(args) == 0 || s.lost {
		return
	}
	switch body, defined := s.functions[args[0]]; {
	case defined:
		s.functions[args[0]] = nil // once is enough, and it may call itself
		s.run(body)
	case args[0] == "timeout" && len(args) > 2:
		s.call(args[2:])
	case args[0] == "exec" && len(args) > 1:
		s.call(args[1:])
		s.lost = true
	case slices.Contains([]string{"exit", "return", "alias", "source", ".", "aws", "gcloud", "az"}, args[0]), path.Base(args[0]) == "kubectl" && slices.Contains(args, "config"):
		s.lost = true
	case path.Base(args[0]) == "kubectl":
		s.lines = append(s.lines, args[1:])
	}
}

func words(list []*syntax.Word) []string {
	texts := make([]string, len(list))
	for i, word := range list {
		texts[i] = literal(word.Parts)
	}
	return texts
}

func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(part.Parts))
		default:
			text.WriteString(unknown)
		}
	}
	return text.String()
}
