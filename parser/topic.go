package parser

// print reads PRINT, whose options come in any order.
func (p *parser) print() *Print {
	p.skipTopicWord()
	s := &Print{Topic: p.topicName()}
	for {
		hasStart := s.FromBeginning || s.Last != nil
		switch {
		case hasStart && (p.at("FROM") || p.at("LAST")):
			p.fail(p.peek(), "PRINT takes one starting point").hint("give either FROM BEGINNING or LAST n")
		case p.accept("FROM BEGINNING"):
			s.FromBeginning = true
		case p.accept("LAST"):
			s.Last = new(p.count())
		case s.Last == nil && p.at("FOLLOW"):
			p.fail(p.peek(), "FOLLOW belongs after LAST n").hint("without LAST, PRINT follows the topic anyway")
		case !s.Follow && p.accept("FOLLOW"):
			s.Follow = true
		case s.Interval == 0 && (p.accept("INTERVAL") || p.skip("SAMPLE")):
			if s.Interval = p.count(); s.Interval == 0 {
				p.fail(p.previous(), "the interval must be 1 or more")
			}
		case s.Limit == nil && p.accept("LIMIT"):
			s.Limit = new(p.count())
		default:
			s.Interval = max(s.Interval, 1)
			return s
		}
	}
}

var printOptions = words("FOLLOW FROM INTERVAL LAST LIMIT SAMPLE")

// skipTopicWord allows PRINT TOPIC t, since the other topic statements have the word.
func (p *parser) skipTopicWord() {
	if !printOptions[p.ahead(1).key] {
		p.skipBeforeName("TOPIC")
	}
}

func (p *parser) countTopic() *CountTopic {
	if !p.accept("TOPIC") {
		p.want("TOPIC").hint("write COUNT TOPIC name, or SELECT COUNT(*) FROM name")
	}
	c := &CountTopic{Topic: p.topicName(), Estimate: p.accept("ESTIMATE"), ByPartition: p.accept("BY PARTITION")}
	c.Estimate = c.Estimate || p.accept("ESTIMATE")
	return c
}

func (p *parser) resetGroup() *ResetGroup {
	p.expect("GROUP")
	r := &ResetGroup{Group: p.groupName()}
	if p.accept("TOPIC") {
		r.Topic = new(p.topicName())
	}
	p.expect("TO")
	r.To = p.oneOf("EARLIEST", "LATEST", "TIME", "OFFSET")
	switch t := p.peek(); r.To {
	case "TIME":
		r.Value = p.quotedText("a time in single quotes")
	case "OFFSET":
		p.count()
		r.Value = &Literal{Span: t.Span, Kind: IntegerLiteral, Text: t.Text}
	}
	r.Execute = p.accept("EXECUTE")
	return r
}

var otherAssertions = words("NULL SCHEMA STREAM TABLE VALUES")

func (p *parser) assert() *AssertTopic {
	a := &AssertTopic{NotExists: p.accept("NOT EXISTS")}
	if key := p.peek().key; otherAssertions[key] {
		p.unsupported("ASSERT " + key).hint("only ASSERT TOPIC is available")
	}
	p.expect("TOPIC")
	a.Topic, a.Properties = p.topicName(), p.properties()
	if p.accept("TIMEOUT") {
		a.Timeout = new(p.duration())
	}
	return a
}
