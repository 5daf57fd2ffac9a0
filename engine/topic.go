package engine

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"tumble/engine/internal/kafka"
	"tumble/engine/internal/registry"
	"tumble/engine/internal/topic"
	"tumble/parser"
)

// topicTool carries out the statements about topics and consumer groups.
type topicTool struct {
	client  *kafka.Client
	schemas *registry.Client
	out     output
}

// runTopicStatement runs stmt if it is about topics or groups. DROP TOPIC asks guard first.
func runTopicStatement(ctx context.Context, c *cluster, stmt parser.Statement, out output, guard func(topic string) error) (handled bool, err error) {
	t := topicTool{c.Client, c.registry, out}
	switch s := stmt.(type) {
	case *parser.Print:
		options := ReadOptions{FromBeginning: s.FromBeginning, Last: s.Last, Follow: s.Last == nil || s.Follow, Interval: s.Interval, Limit: s.Limit}
		return true, t.read(ctx, s.Topic, options, nil)
	case *parser.CountTopic:
		return true, t.count(ctx, s.Topic, CountOptions{ByPartition: s.ByPartition, Estimate: s.Estimate})
	case *parser.CreateTopic:
		return true, t.create(ctx, s)
	case *parser.DropTopic:
		return true, t.drop(ctx, s, guard)
	case *parser.AssertTopic:
		return true, t.assert(ctx, s)
	case *parser.ResetGroup:
		return true, t.resetGroup(ctx, s)
	case *parser.Show:
		switch s.What {
		case "TOPICS":
			return true, t.showTopics(ctx, s)
		case "GROUPS":
			return true, t.showGroups(ctx)
		}
	case *parser.Describe:
		switch s.What {
		case "TOPIC":
			return true, t.describeTopic(ctx, s)
		case "GROUP":
			return true, t.describeGroup(ctx, s.Name)
		}
	}
	return false, nil
}

// noTopicError is both a *parser.Error and kafka.ErrNoTopic.
type noTopicError struct{ fault *parser.Error }

func (e noTopicError) Error() string   { return e.fault.Error() }
func (e noTopicError) Unwrap() []error { return []error{e.fault, kafka.ErrNoTopic} }

// resolveTopic finds the topic with a name as it is spelled, or else the only
// one that has it in another case.
func resolveTopic(ctx context.Context, c *kafka.Client, name parser.Ident) (kafka.Topic, error) {
	found, err := exactTopic(ctx, c, name.Raw)
	if !errors.Is(err, kafka.ErrNoTopic) {
		return found, err
	}
	names, err := topicNames(ctx, c)
	if err != nil {
		return kafka.Topic{}, err
	}
	match, fault := matchName(name, "topic", names)
	if fault != nil {
		return kafka.Topic{}, noTopicError{fault}
	}
	return c.Topic(ctx, match)
}

// exactTopic gives kafka.ErrNoTopic also for a name that no topic can have.
func exactTopic(ctx context.Context, c *kafka.Client, name string) (kafka.Topic, error) {
	if kafka.CheckTopicName(name) != nil {
		return kafka.Topic{}, kafka.ErrNoTopic
	}
	return c.Topic(ctx, name)
}

func topicNames(ctx context.Context, c *kafka.Client) ([]string, error) {
	topics, err := c.Topics(ctx)
	names := make([]string, len(topics))
	for i, t := range topics {
		names[i] = t.Name
	}
	return names, err
}

// matchName picks the topic or group that a name means.
func matchName(name parser.Ident, kind string, names []string) (string, *parser.Error) {
	var alike []string
	for _, candidate := range names {
		if candidate == name.Raw {
			return candidate, nil
		}
		if strings.EqualFold(candidate, name.Raw) {
			alike = append(alike, candidate)
		}
	}
	switch len(alike) {
	case 0:
		return "", unknownName(name, kind, names)
	case 1:
		return alike[0], nil
	}
	return "", unknownName(name, kind, nil).WithHint("did you mean %s?", strings.Join(alike, " or "))
}

func unknownName(name parser.Ident, kind string, names []string) *parser.Error {
	fault := parser.Errorf(name, "there is no %s %s", kind, name.Raw)
	if near, ok := parser.Suggest(name.Raw, names); ok {
		return fault.WithHint("did you mean %s?", near)
	}
	return fault.WithHint("SHOW %sS lists them", strings.ToUpper(kind))
}

// watch runs a job and reports its progress, a few times a second and at its
// end. The job must emit through the output that it is given.
func (t topicTool) watch(ctx context.Context, name string, work func(context.Context, *topic.Job, output) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var mu sync.Mutex
	var failed error // of emit, which is not called again
	out := t.out
	out.emit = func(e Event) error {
		mu.Lock()
		defer mu.Unlock()
		if failed == nil {
			if failed = t.out.emit(e); failed != nil {
				cancel()
			}
		}
		return failed
	}
	job := &topic.Job{Client: t.client, Topic: name, Notice: func(format string, args ...any) { _ = out.notice(format, args...) }}
	began, ended := time.Now(), make(chan error)
	go func() { ended <- work(ctx, job, out) }()
	for tick := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-tick:
			_ = out.progress(jobProgress(job, began)) // a failure cancels the job, and comes again below
		case err := <-ended:
			if failed := out.progress(jobProgress(job, began)); failed != nil {
				return failed
			}
			return err
		}
	}
}

func jobProgress(job *topic.Job, began time.Time) Progress {
	p := Progress{Elapsed: time.Since(began), Read: job.Records.Load(), Done: job.Done.Load(), Total: job.Total.Load(), Lag: job.Lag.Load()}
	if trouble := job.Trouble.Load(); trouble != nil {
		p.Waiting = *trouble
	}
	return p
}

// columnsOf reads declarations such as "NAME STRING".
func columnsOf(declarations ...string) []Column {
	columns := make([]Column, len(declarations))
	for i, declaration := range declarations {
		columns[i].Name, columns[i].Type, _ = strings.Cut(declaration, " ")
	}
	return columns
}
