"""Counts a topic's committed records with kafka-python. Arguments: brokers, topic."""

import sys

from kafka import KafkaConsumer, TopicPartition


def count(brokers: str, topic: str) -> int:
    """Read every partition from its start to its present end."""
    consumer = KafkaConsumer(
        bootstrap_servers=brokers.split(","),
        isolation_level="read_committed",
        max_poll_records=10_000,
    )
    partitions = [
        TopicPartition(topic, p) for p in consumer.partitions_for_topic(topic)
    ]
    consumer.assign(partitions)
    consumer.seek_to_beginning()
    ends = consumer.end_offsets(partitions)
    total = 0
    while any(consumer.position(p) < end for p, end in ends.items()):
        total += sum(map(len, consumer.poll(timeout_ms=1000).values()))
    consumer.close()
    return total


if __name__ == "__main__":
    print(count(sys.argv[1], sys.argv[2]))
