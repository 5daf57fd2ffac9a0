package parser

import (
	"fmt"
	"sort"
	"strings"

	"github.com/xwb1989/sqlparser"
)

// A respelling is an expression in the few words of MySQL that have the shape
// and precedence that we need:
//
//	a name, a literal, an interval      t
//	f(a), ARRAY[a], CAST(a AS type)     t(t)
//	MAP(a := b), STRUCT(a := b)         t(t, t)
//	x => a                              t
//	a || b                              t | t
//	a->b, a AT TIME ZONE 'z'            t ^ t
//	a[b]                                t ^ t(t)
//	a IS [NOT] DISTINCT FROM b          t <=> t
//	a [NOT] ILIKE b                     t like t
//
// It carries no names and no values: the lifter takes those from the tokens.
type respelling struct {
	*parser
	sql    strings.Builder
	pieces []piece
	frames []frame             // the brackets that are open
	tails  map[int]callClauses // by the position after a call's closing bracket
}

// A piece ties a place in the respelling to the token that it stands for.
type piece struct{ offset, token int }

type frameKind uint8

const (
	outermost   frameKind = iota
	singleFrame           // (a) and a[b]
	listFrame             // IN (a, b) and ARRAY[a, b]
	pairsFrame            // MAP and STRUCT
	callFrame
	castFrame
	caseFrame
)

type frame struct {
	kind   frameKind
	open   *token
	closer string
}

// What a respelling looks for next. Keywords such as OFFSET and TIME are names
// where an operand is due, and an unknown word where an operator is due ends
// the expression: it is an alias, or the next clause.
type due uint8

const (
	operandDue due = iota
	operatorDue
	nothingDue
)

// expr reads an expression.
func (p *parser) expr() Expr {
	if p.openExprs == 0 {
		p.operators = 0
	}
	p.openExprs++
	defer func() { p.openExprs-- }()

	start := p.pos
	r := &respelling{parser: p}
	r.respell()
	tree := r.shape()
	if p.err != nil {
		return &Literal{}
	}
	p.seek(start)
	e := lifter{parser: p, tails: r.tails}.lift(tree)
	p.expected = append(p.expected, "AND", "BETWEEN", "LIKE")
	return e
}

func (r *respelling) respell() {
	for state := operandDue; state != nothingDue && r.err == nil; {
		if state == operandDue {
			state = r.operand()
		} else {
			state = r.operator()
		}
	}
}

// shape has sqlparser arrange the respelling into a tree.
func (r *respelling) shape() sqlparser.Expr {
	const prefix = "select "
	if r.err != nil || r.sql.String() == "t " {
		return &sqlparser.ColName{} // a lone operand, the commonest case, has nothing to arrange
	}
	r.emit(";", 0)
	statement, err := parseShape(prefix + r.sql.String())
	if err == nil {
		// A respelling has no comma, star or keyword that could make it anything else.
		return statement.(*sqlparser.Select).SelectExprs[0].(*sqlparser.AliasedExpr).Expr
	}
	var position int
	if _, scanErr := fmt.Sscanf(err.Error(), "syntax error at position %d", &position); scanErr != nil {
		r.fail(r.peek(), "cannot read this expression: %v", err)
		return nil
	}
	// The position counts from 1 and is one byte past the token at fault.
	after := sort.Search(len(r.pieces), func(i int) bool { return r.pieces[i].offset > position-2-len(prefix) })
	r.misplaced(max(after-1, 0))
	return nil
}

// misplaced reports the piece at which sqlparser gave up.
func (r *respelling) misplaced(index int) {
	r.seek(r.pieces[index].token)
	t := r.peek()
	before := r.sql.String()[:r.pieces[index].offset]
	switch {
	case strings.LastIndex(before, "between") > strings.LastIndex(before, "and"):
		r.want("AND").hint("write x BETWEEN low AND high")
	case caseWords[t.key]:
		r.fail(t, "unexpected %s", describe(t)).hint("write CASE WHEN condition THEN result ... [ELSE result] END")
	case t.key == "ESCAPE":
		r.fail(t, "unexpected %s", describe(t)).hint("ESCAPE follows the pattern of LIKE")
	default:
		r.needsBrackets()
	}
}

func (p *parser) needsBrackets() {
	p.fail(p.peek(), "unexpected %s", describe(p.peek())).
		hint("join conditions with AND or OR, or put brackets round a condition to use it as a value")
}

// emit writes the spelling of the next n tokens, and passes them.
func (r *respelling) emit(spelling string, n int) {
	r.pieces = append(r.pieces, piece{offset: r.sql.Len(), token: r.pos})
	r.sql.WriteString(spelling)
	r.sql.WriteByte(' ')
	r.seek(r.pos + n)
}

func (r *respelling) emitOperator(spelling string) {
	if r.operators++; r.operators > maxOperators {
		r.fail(r.peek(), "the expression has more than %d operators", maxOperators).
			hint("to test for many values, use IN (...)")
	}
	r.emit(spelling, 1)
}

func (r *respelling) inside() frameKind {
	if len(r.frames) == 0 {
		return outermost
	}
	return r.frames[len(r.frames)-1].kind
}

// open begins a frame at the token just passed.
func (r *respelling) open(kind frameKind, closer string) {
	r.frames = append(r.frames, frame{kind: kind, open: r.previous(), closer: closer})
	r.enter()
}

func (r *respelling) operand() due {
	switch key := r.peek().key; {
	case key == "NOT" || key == "+" || key == "-" && !r.atNumber():
		r.emitOperator(strings.ToLower(key))
	case key == "(":
		r.emit("(", 1)
		r.open(singleFrame, ")")
	case key == "CASE":
		r.emit("case", 1)
		r.open(caseFrame, "END")
		if r.at("WHEN") {
			r.emit("when", 1)
		}
	case r.at("ARRAY", "[") || r.peek().isName() && r.ahead(1).key == "(":
		return r.call()
	default:
		r.emit("t", 0)
		r.leaf()
		return operatorDue
	}
	return operandDue
}

// call begins a function call or a constructor.
func (r *respelling) call() due {
	kind, closer := callFrame, ")"
	switch r.peek().key {
	case "ARRAY":
		if r.ahead(1).key == "(" {
			r.fail(r.ahead(1), "ARRAY takes square brackets").hint("write ARRAY[1, 2]")
		}
		kind, closer = listFrame, "]"
	case "MAP", "STRUCT":
		kind = pairsFrame
	case "CAST":
		kind = castFrame
	}
	r.emit("t(", 2)
	r.open(kind, closer)
	if kind == callFrame && r.at("*", ")") {
		r.next()
	}
	if kind != castFrame && r.at(closer) {
		return r.closeFrame()
	}
	if kind == callFrame {
		r.skip("DISTINCT")
		r.lambdaHead()
	}
	return operandDue
}

// infix holds the operators that are one token between two operands.
var infix = map[string]string{
	"+": "+", "-": "-", "*": "*", "/": "/", "%": "%", "||": "|",
	"=": "=", "<>": "=", "!=": "=", "<": "=", "<=": "=", ">": "=", ">=": "=",
	"AND": "and", "OR": "or", "LIKE": "like", "ILIKE": "like", "BETWEEN": "between",
}

var (
	negatable = words("BETWEEN ILIKE IN LIKE")
	caseWords = words("WHEN THEN ELSE END")
)

func (r *respelling) operator() due {
	if r.skip("NOT") && !negatable[r.peek().key] {
		r.oneOf("IN", "LIKE", "ILIKE", "BETWEEN")
	}
	switch key := r.peek().key; {
	case infix[key] != "":
		r.emitOperator(infix[key])
	case key == "IN":
		r.emitOperator("in (")
		r.expect("(")
		r.open(listFrame, ")")
	case key == "IS":
		return r.is()
	case key == "[":
		r.emitOperator("^ t(")
		r.open(singleFrame, "]")
	default:
		return r.suffix()
	}
	return operandDue
}

func (r *respelling) is() due {
	if r.at("IS", "DISTINCT") || r.at("IS", "NOT", "DISTINCT") {
		r.emitOperator("<=>")
		r.skip("NOT")
		r.expect("DISTINCT FROM")
		return operandDue
	}
	r.emitOperator("is null")
	r.skip("NOT")
	r.oneOf("NULL", "TRUE", "FALSE", "DISTINCT FROM")
	return operatorDue
}

func (r *respelling) suffix() due {
	switch {
	case r.at("->") && r.ahead(1).key != "*":
		r.emitOperator("^ t")
		r.member()
	case r.at("AT", "TIME"):
		r.emitOperator("^ t")
		r.timeZone()
	case r.at("ESCAPE") && r.ahead(1).Kind == StringToken:
		r.emit("escape t", 2)
	default:
		return r.separator()
	}
	return operatorDue
}

// separator goes on to the next part of the open frame, or closes it.
func (r *respelling) separator() due {
	switch kind, key := r.inside(), r.peek().key; {
	case kind == outermost:
		return nothingDue
	case kind == callFrame && key == ",":
		r.emit(",", 1)
		r.lambdaHead()
	case kind == listFrame && key == ",", kind == pairsFrame && (key == "," || key == ":="):
		r.emit(",", 1)
	case kind == caseFrame && caseWords[key] && key != "END":
		r.emit(strings.ToLower(key), 1)
	case kind == castFrame:
		r.expect("AS")
		r.dataType()
		return r.closeFrame()
	default:
		return r.closeFrame()
	}
	return operandDue
}

func (r *respelling) closeFrame() due {
	f := r.frames[len(r.frames)-1]
	r.frames = r.frames[:len(r.frames)-1]
	r.leave()
	if f.kind == caseFrame {
		r.emit("end", 0)
		r.expected = append(r.expected, "WHEN", "THEN", "ELSE")
	} else {
		r.emit(")", 0)
	}
	r.close(f.open, f.closer)
	if start := r.pos; f.kind == callFrame && r.atCallClause() {
		if r.tails == nil {
			r.tails = map[int]callClauses{}
		}
		r.tails[start] = r.callClauses()
	}
	return operatorDue
}
