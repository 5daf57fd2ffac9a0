package parser

import (
	"slices"
	"unicode/utf8"

	"github.com/xwb1989/sqlparser"
)

// A lifter builds our tree from sqlparser's, which gives only the shape. It
// visits the nodes in the order of the text and passes each one's tokens as it
// goes, which yields the names, the values and the spans.
type lifter struct {
	*parser
	tails map[int]callClauses
}

func (l lifter) lift(node sqlparser.Expr) Expr {
	first := l.peek()
	if l.err != nil {
		return &Literal{}
	}
	switch n := node.(type) {
	case *sqlparser.ParenExpr:
		l.next()
		e := l.lift(n.Expr)
		l.next()
		return e
	case *sqlparser.OrExpr:
		return l.binary(n.Left, n.Right)
	case *sqlparser.AndExpr:
		return l.binary(n.Left, n.Right)
	case *sqlparser.NotExpr:
		l.next()
		x := l.lift(n.Expr)
		return &Unary{Span: l.since(first), Op: "NOT", X: x}
	case *sqlparser.IsExpr:
		return l.is(n)
	case *sqlparser.RangeCond:
		return l.between(n)
	case *sqlparser.ComparisonExpr:
		return l.comparison(n)
	case *sqlparser.BinaryExpr:
		if n.Operator == sqlparser.BitXorStr {
			return l.signed(splitSuffixes(n))
		}
		return l.binary(n.Left, n.Right)
	case *sqlparser.UnaryExpr:
		return l.signed(n, nil)
	case *sqlparser.CaseExpr:
		return l.caseExpr(n)
	case *sqlparser.FuncExpr:
		return l.function(arguments(n))
	}
	return l.leaf()
}

func (l lifter) binary(left, right sqlparser.Expr) Expr {
	first := l.peek()
	b := &Binary{Left: l.lift(left), Op: l.next().key}
	switch b.Op {
	case "!=":
		b.Op = "<>"
	case "IS":
		b.Op = distinctOperator(!l.skip("NOT"))
		l.expect("DISTINCT FROM")
	}
	b.Right = l.lift(right)
	b.Span = l.since(first)
	return b
}

func distinctOperator(distinct bool) string {
	if distinct {
		return "IS DISTINCT FROM"
	}
	return "IS NOT DISTINCT FROM"
}

func (l lifter) is(n *sqlparser.IsExpr) Expr {
	first := l.peek()
	x := l.lift(n.Expr)
	switch n.Expr.(type) {
	case *sqlparser.ComparisonExpr, *sqlparser.RangeCond, *sqlparser.IsExpr:
		l.needsBrackets() // dialects disagree about a = b IS NULL
	}
	l.next()
	not := l.skip("NOT")
	if l.skip("NULL") {
		return &IsNull{Span: l.since(first), X: x, Not: not}
	}
	truth := l.leaf()
	return &Binary{Span: l.since(first), Op: distinctOperator(not), Left: x, Right: truth}
}

func (l lifter) between(n *sqlparser.RangeCond) Expr {
	first := l.peek()
	b := &Between{X: l.lift(n.Left), Not: l.skip("NOT")}
	l.next()
	b.Low = l.lift(n.From)
	l.next()
	b.High = l.lift(n.To)
	b.Span = l.since(first)
	return b
}

func (l lifter) comparison(n *sqlparser.ComparisonExpr) Expr {
	if n.Operator == sqlparser.LikeStr {
		return l.like(n)
	}
	list, ok := n.Right.(sqlparser.ValTuple)
	if !ok {
		return l.binary(n.Left, n.Right)
	}
	first := l.peek()
	in := &In{X: l.lift(n.Left), Not: l.skip("NOT")}
	l.skip("IN", "(")
	in.List = l.list(list, l.lift)
	in.Span = l.since(first)
	return in
}

func (l lifter) like(n *sqlparser.ComparisonExpr) Expr {
	first := l.peek()
	like := &Like{X: l.lift(n.Left), Not: l.skip("NOT"), IgnoreCase: l.next().key == "ILIKE", Pattern: l.lift(n.Right)}
	if n.Escape != nil {
		l.next()
		e := l.lift(n.Escape)
		if text, ok := e.(*Literal); ok && utf8.RuneCountInString(text.Text) == 1 {
			like.Escape = text.Text
		} else {
			l.fail(e, "ESCAPE takes one character in single quotes")
		}
	}
	like.Span = l.since(first)
	return like
}

// splitSuffixes takes a->b[c] apart into a and its suffixes, in order.
func splitSuffixes(node sqlparser.Expr) (base sqlparser.Expr, suffixes []sqlparser.Expr) {
	for {
		n, ok := node.(*sqlparser.BinaryExpr)
		if !ok || n.Operator != sqlparser.BitXorStr {
			slices.Reverse(suffixes)
			return node, suffixes
		}
		node, suffixes = n.Left, append(suffixes, n.Right)
	}
}

// signed lifts an operand with its signs and suffixes. MySQL binds a sign
// tighter than ^, but -a[1] means -(a[1]), so the suffixes move inside.
func (l lifter) signed(base sqlparser.Expr, suffixes []sqlparser.Expr) Expr {
	first := l.peek()
	if sign, ok := base.(*sqlparser.UnaryExpr); ok {
		l.next()
		x := l.signed(sign.Expr, suffixes)
		return &Unary{Span: l.since(first), Op: first.key, X: x}
	}
	x := l.lift(base)
	for _, suffix := range suffixes {
		opener := l.next()
		if subscript, ok := suffix.(*sqlparser.FuncExpr); ok {
			index := l.list(arguments(subscript), l.lift)[0]
			x = &Index{Span: l.since(first), X: x, Index: index}
		} else if opener.key == "->" {
			name := l.member()
			x = &Field{Span: l.since(first), X: x, Name: name}
		} else {
			zone := l.timeZone()
			x = &AtTimeZone{Span: l.since(first), X: x, Zone: zone.Text}
		}
	}
	return x
}

func (l lifter) caseExpr(n *sqlparser.CaseExpr) Expr {
	first := l.next()
	c := &Case{}
	if n.Expr != nil {
		c.Operand = l.lift(n.Expr)
	}
	afterKeyword := func(node sqlparser.Expr) Expr {
		l.next()
		return l.lift(node)
	}
	for _, when := range n.Whens {
		c.Whens = append(c.Whens, When{If: afterKeyword(when.Cond), Then: afterKeyword(when.Val)})
	}
	if n.Else != nil {
		c.Else = afterKeyword(n.Else)
	}
	l.next()
	c.Span = l.since(first)
	return c
}

func arguments(n *sqlparser.FuncExpr) []sqlparser.Expr {
	args := make([]sqlparser.Expr, 0, len(n.Exprs))
	for _, arg := range n.Exprs {
		if aliased, ok := arg.(*sqlparser.AliasedExpr); ok {
			args = append(args, aliased.Expr)
		}
	}
	return args
}

// list lifts items that have commas between them, and passes the closing bracket.
func (l lifter) list(nodes []sqlparser.Expr, lift func(sqlparser.Expr) Expr) []Expr {
	var items []Expr
	for i, node := range nodes {
		if i > 0 {
			l.next()
		}
		items = append(items, lift(node))
	}
	l.next()
	return items
}

func (l lifter) function(args []sqlparser.Expr) Expr {
	first := l.next()
	l.next()
	switch first.key {
	case "ARRAY":
		items := l.list(args, l.lift)
		return &Array{Span: l.since(first), Items: items}
	case "MAP":
		keys, values := pairs(l, args, l.lift)
		return &Map{Span: l.since(first), Keys: keys, Values: values}
	case "STRUCT":
		names, values := pairs(l, args, func(sqlparser.Expr) Ident { return l.name("a field name") })
		return &Struct{Span: l.since(first), Names: names, Values: values}
	case "CAST":
		cast := &Cast{X: l.lift(args[0])}
		l.next()
		cast.Type = l.dataType()
		l.next()
		cast.Span = l.since(first)
		return cast
	}
	return l.call(first, args)
}

// pairs lifts key := value, ... and passes the closing bracket. Both
// separators were respelled as commas, so they are told apart here.
func pairs[K any](l lifter, args []sqlparser.Expr, key func(sqlparser.Expr) K) (keys []K, values []Expr) {
	for pair := range slices.Chunk(args, 2) {
		if len(keys) > 0 {
			l.expect(",")
		}
		keys = append(keys, key(pair[0]))
		if !l.skip(":=") {
			l.want(":=").hint("write MAP(key := value, ...) or STRUCT(name := value, ...)")
		}
		values = append(values, l.lift(pair[len(pair)-1]))
	}
	l.next()
	return keys, values
}

func (l lifter) call(name *token, args []sqlparser.Expr) Expr {
	c := &Call{Name: name.ident(), Star: l.skip("*"), Distinct: l.skip("DISTINCT")}
	c.Args = l.list(args, l.argument)
	if tail, ok := l.tails[l.pos]; ok {
		if tail.within != nil {
			if c.Star {
				l.fail(l.peek(), "%s(*) cannot take WITHIN GROUP", shorten(name.Text))
			}
			c.Args = slices.Insert(c.Args, 0, tail.within)
		}
		c.Filter, c.Over = tail.filter, tail.over
		l.seek(tail.end)
	}
	c.Span = l.since(name)
	return c
}

func (l lifter) argument(node sqlparser.Expr) Expr {
	first := l.peek()
	params := l.lambdaHead()
	body := l.lift(node)
	if params == nil {
		return body
	}
	return &Lambda{Span: l.since(first), Params: params, Body: body}
}
