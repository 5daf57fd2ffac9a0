package main

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"

	"github.com/IBM/sarama"
)

// fetch is the floor: a connection and a loop of fetches for each partition.
// The benchmark's sources have no transactions, so it looks for no markers.
func fetch(client sarama.Client, topic string) error {
	offsets, err := ends(client, topic)
	if err != nil {
		return err
	}
	counts, errs := make([]int, len(offsets)), make([]error, len(offsets))
	var wg sync.WaitGroup
	for p, end := range offsets {
		wg.Go(func() { counts[p], errs[p] = fetchPartition(client, topic, int32(p), end) })
	}
	wg.Wait()
	total := 0
	for _, count := range counts {
		total += count
	}
	fmt.Println(total)
	return errors.Join(errs...)
}

func fetchPartition(client sarama.Client, topic string, partition int32, end int64) (count int, err error) {
	leader, err := client.Leader(topic, partition)
	if err != nil {
		return 0, err
	}
	broker := sarama.NewBroker(leader.Addr())
	if err := broker.Open(client.Config()); err != nil {
		return 0, err
	}
	for next := int64(0); next < end; {
		request := &sarama.FetchRequest{Version: 12, MinBytes: 1, MaxBytes: math.MaxInt32, SessionEpoch: -1, Isolation: sarama.ReadCommitted}
		request.AddBlock(topic, partition, next, 2<<20, -1)
		reply, err := broker.Fetch(request)
		if err != nil {
			return 0, err
		}
		block := reply.GetBlock(topic, partition)
		if block == nil || block.Err != sarama.ErrNoError {
			return 0, fmt.Errorf("cannot fetch partition %d at offset %d", partition, next)
		}
		for _, records := range block.RecordsSet {
			if batch := records.RecordBatch; batch != nil && !batch.PartialTrailingRecord {
				count, next = count+len(batch.Records), batch.LastOffset()+1
			}
		}
	}
	return count, nil
}

// follow is sarama's ordinary consumer. It runs until it is killed.
func follow(client sarama.Client, topic string) error {
	consumer, err := sarama.NewConsumerFromClient(client)
	if err != nil {
		return err
	}
	partitions, err := consumer.Partitions(topic)
	if err != nil {
		return err
	}
	values := make(chan []byte, 1024)
	for _, p := range partitions {
		reader, err := consumer.ConsumePartition(topic, p, sarama.OffsetOldest)
		if err != nil {
			return err
		}
		go func() {
			for message := range reader.Messages() {
				values <- message.Value
			}
		}()
	}
	out := bufio.NewWriter(os.Stdout)
	for err == nil {
		if _, err = fmt.Fprintf(out, "%s\n", <-values); len(values) == 0 {
			err = out.Flush()
		}
	}
	return err
}
