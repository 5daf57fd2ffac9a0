package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"tumble/engine"
	"tumble/repl"
)

func topicCommands(o *options) []*cobra.Command {
	return []*cobra.Command{countCommand(o), tailCommand(o), consumeCommand(o), produceCommand(o), loadCommand(o)}
}

// withTopics connects for the length of one subcommand.
func (o *options) withTopics(ctx context.Context, use func(*engine.Topics) error) error {
	config, err := o.engineConfig()
	if err != nil {
		return err
	}
	topics, err := engine.OpenTopics(ctx, config)
	if err != nil {
		return err
	}
	return errors.Join(use(topics), topics.Close())
}

// A tool is a subcommand's work, in the place of the engine behind a statement.
type tool func(ctx context.Context, emit func(engine.Event) error) error

func (t tool) Run(ctx context.Context, _ string, emit func(engine.Event) error) error {
	return t(ctx, emit)
}

// show runs a tool as the one statement of a script, which gives it the REPL's
// formats, notes and progress bar.
func (o *options) show(ctx context.Context, t tool) error {
	return repl.Execute(ctx, t, o.replOptions(), repl.Script{Text: strings.NewReader("subcommand;")})
}

func countCommand(o *options) *cobra.Command {
	var count engine.CountOptions
	command := &cobra.Command{
		Use:   "count TOPIC",
		Short: "Print the exact number of committed records in a topic",
		Args:  cobra.ExactArgs(1),
	}
	command.Flags().BoolVar(&count.ByPartition, "by-partition", false, "a row for each partition, with why its count differs from end minus start")
	command.Flags().BoolVar(&count.Estimate, "estimate", false, "give end minus start offset at once, without reading")
	command.RunE = func(c *cobra.Command, args []string) error {
		return o.withTopics(c.Context(), func(topics *engine.Topics) error {
			var total []byte
			err := o.show(c.Context(), func(ctx context.Context, emit func(engine.Event) error) error {
				return topics.Count(ctx, args[0], count, func(e engine.Event) error {
					if count.ByPartition || e.Header == nil && e.Rows == nil {
						return emit(e)
					}
					for _, row := range e.Rows {
						total = row.Values[0]
					}
					return nil
				})
			})
			if err == nil && total != nil {
				_, err = fmt.Fprintf(os.Stdout, "%s\n", total)
			}
			return err
		})
	}
	return command
}

func tailCommand(o *options) *cobra.Command {
	var lines lineWriter
	read := engine.ReadOptions{Last: new(int64)}
	command := &cobra.Command{
		Use:   "tail TOPIC",
		Short: "Print the last values of a topic, oldest first",
		Args:  cobra.ExactArgs(1),
	}
	command.Flags().Int64VarP(read.Last, "lines", "n", 10, "print the last `N` records, merged across partitions by time")
	command.Flags().BoolVarP(&read.Follow, "follow", "f", false, "go on with new records")
	lines.addFlags(command)
	command.RunE = func(c *cobra.Command, args []string) error {
		if *read.Last < 0 {
			return usageError{errors.New("-n cannot be negative")}
		}
		return o.printRecords(c.Context(), args[0], read, &lines)
	}
	return command
}

func consumeCommand(o *options) *cobra.Command {
	var lines lineWriter
	var read engine.ReadOptions
	command := &cobra.Command{
		Use:   "consume TOPIC",
		Short: "Print a topic's values, one a line, as they arrive",
		Example: "  tumble consume orders --from-beginning --exit > orders.jsonl\n" +
			"  tumble consume orders --group billing --max-messages 100",
		Args: cobra.ExactArgs(1),
	}
	flags := command.Flags()
	flags.BoolVar(&read.FromBeginning, "from-beginning", false, "start at the oldest record, unless the group has offsets")
	flags.StringVar(&read.Group, "group", "", "share the partitions in the consumer group `NAME`, and commit what is printed")
	exit := flags.Bool("exit", false, "stop at the end of what the topic holds now")
	limit := flags.Int64("max-messages", 0, "stop after `N` records")
	lines.addFlags(command)
	command.RunE = func(c *cobra.Command, args []string) error {
		if *limit < 0 {
			return usageError{errors.New("--max-messages cannot be negative")}
		}
		read.Follow, read.Limit = !*exit, ifGiven(c, "max-messages", limit)
		return o.printRecords(c.Context(), args[0], read, &lines)
	}
	return command
}

// ifGiven returns a flag's value, or nil if it is not on the command line.
func ifGiven[T any](c *cobra.Command, flag string, value *T) *T {
	if !c.Flags().Changed(flag) {
		return nil
	}
	return value
}

// printRecords writes bare values or, under --format, the rows of PRINT.
func (o *options) printRecords(ctx context.Context, topic string, read engine.ReadOptions, lines *lineWriter) error {
	return o.withTopics(ctx, func(topics *engine.Topics) error {
		if o.format != "" {
			return o.show(ctx, func(ctx context.Context, emit func(engine.Event) error) error {
				return topics.Read(ctx, topic, read, nil, emit)
			})
		}
		err := topics.Read(ctx, topic, read, func(records []engine.Record) error { return lines.write(ctx, records) }, sayPlainly)
		return plainEnd(err, read.Follow)
	})
}
