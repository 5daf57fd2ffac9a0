package parser

// windowOptions holds what may stand between the brackets of each kind of window.
var windowOptions = map[string][]string{
	"TUMBLING": {"SIZE", "RETENTION", "GRACE PERIOD", "TIME ZONE"},
	"HOPPING":  {"SIZE", "ADVANCE BY", "RETENTION", "GRACE PERIOD", "TIME ZONE"},
	"SESSION":  {"RETENTION", "GRACE PERIOD", "TIME ZONE"},
}

// window reads what follows the word WINDOW.
func (p *parser) window() *Window {
	first := p.previous()
	if p.peek().isName() && windowOptions[p.ahead(1).key] != nil {
		p.next() // ksqlDB allows a name here, and has no use for it
	}
	w := &Window{Kind: p.oneOf("TUMBLING", "HOPPING", "SESSION")}
	if p.err != nil {
		return w
	}
	given := wordSet{}
	bracketedList(p, func() bool {
		t := p.peek()
		option := p.windowOption(w, given["SIZE"])
		if given[option] {
			p.fail(t, "%s is given twice", option)
		}
		given[option] = true
		return true
	})
	w.Span = p.since(first)
	p.checkWindow(w, given)
	return w
}

func (p *parser) windowOption(w *Window, hasSize bool) string {
	if w.Kind == "SESSION" && !hasSize && !p.at("RETENTION") && !p.at("GRACE") && !p.at("TIME") {
		if p.peek().Kind == WordToken {
			p.want("the gap that ends a session").hint("write WINDOW SESSION (5 MINUTES)")
		}
		w.Size = p.duration()
		return "SIZE"
	}
	option := p.oneOf(windowOptions[w.Kind]...)
	switch option {
	case "SIZE":
		w.Size = p.duration()
	case "ADVANCE BY":
		w.Advance = p.duration()
	case "RETENTION":
		w.Retention = new(p.duration())
	case "GRACE PERIOD":
		w.Grace = new(p.duration())
	case "TIME ZONE":
		w.Zone = p.quotedText("a time zone such as 'Europe/London'")
	}
	return option
}

func (p *parser) checkWindow(w *Window, given wordSet) {
	switch {
	case w.Kind == "SESSION" && !given["SIZE"]:
		p.fail(w, "a session window needs a gap").hint("write WINDOW SESSION (5 MINUTES)")
	case w.Kind != "SESSION" && w.Size == 0:
		p.fail(w, "the window needs a SIZE above zero").hint("for example, SIZE 1 HOUR")
	case w.Kind == "HOPPING" && (w.Advance == 0 || w.Advance > w.Size):
		p.fail(w, "a hopping window needs an ADVANCE BY above zero and no longer than its SIZE").
			hint("for example, WINDOW HOPPING (SIZE 1 HOUR, ADVANCE BY 5 MINUTES)")
	}
}
