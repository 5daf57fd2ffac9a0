package parser

// callClauses are what may follow the arguments of a call. They are read once,
// while respelling, and kept for the lifter: reading them twice would double
// the work at each level of nesting.
type callClauses struct {
	within Expr // WITHIN GROUP (ORDER BY within)
	filter Expr
	over   *Over
	end    int // the position after them
}

func (p *parser) atCallClause() bool {
	return p.at("WITHIN", "GROUP") || p.at("FILTER", "(") || p.at("OVER", "(")
}

func (p *parser) callClauses() callClauses {
	var c callClauses
	if p.skip("WITHIN", "GROUP") {
		c.within = bracketed(p, p.withinGroup)
	}
	if p.at("FILTER", "(") {
		p.next()
		c.filter = bracketed(p, func() Expr {
			p.expect("WHERE")
			return p.expr()
		})
	}
	if p.at("OVER", "(") {
		p.next()
		c.over = bracketed(p, p.over)
	}
	c.end = p.pos
	return c
}

func (p *parser) withinGroup() Expr {
	p.expect("ORDER BY")
	e := p.expr()
	if p.at("DESC") {
		p.unsupported("DESC in WITHIN GROUP").hint("take the fraction from 1 instead: 0.9 descending is 0.1")
	}
	p.skip("ASC")
	return e
}

func (p *parser) over() *Over {
	over := &Over{}
	if p.accept("PARTITION BY") {
		over.PartitionBy = commaList(p, p.expr)
	}
	if p.accept("ORDER BY") {
		over.OrderBy = commaList(p, p.orderItem)
	}
	if p.at("ROWS") || p.at("RANGE") || p.at("GROUPS") {
		p.unsupported("frames in OVER")
	}
	return over
}

// lambdaHead passes x => or (k, v) =>, if one is next, and returns the names.
func (p *parser) lambdaHead() []Ident {
	var params []Ident
	switch {
	case p.peek().isName() && p.ahead(1).key == "=>":
		params = []Ident{p.next().ident()}
	case p.atParameterList():
		params = bracketedList(p, func() Ident { return p.next().ident() })
	default:
		return nil
	}
	p.expect("=>")
	return params
}

func (p *parser) atParameterList() bool {
	if !p.at("(") {
		return false
	}
	for n := 1; p.ahead(n).isName(); n += 2 {
		if key := p.ahead(n + 1).key; key != "," {
			return key == ")" && p.ahead(n+2).key == "=>"
		}
	}
	return false
}

func (p *parser) timeZone() *Literal {
	p.expect("TIME ZONE")
	return p.quotedText("a time zone such as 'Europe/London'")
}
