"""tumble reads what Confluent's three serialisers write, and their deserialisers read what tumble writes."""

import json
import os
import subprocess
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import (
    ProtobufDeserializer,
    ProtobufSerializer,
)
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

TUMBLE, BROKERS = os.environ["TUMBLE"], os.environ["TUMBLE_TEST_BROKERS"]
TRIP: dict[str, Any] = {"town": "Évora", "fare": -250, "stops": [1.5, 2.0]}
AVRO = """{"type": "record", "name": "Trip", "fields": [{"name": "town", "type": "string"},
    {"name": "fare", "type": "long"}, {"name": "stops", "type": {"type": "array", "items": "double"}}]}"""
JSON = """{"title": "Trip", "type": "object", "properties": {"town": {"type": "string"},
    "fare": {"type": "integer"}, "stops": {"type": "array", "items": {"type": "number"}}}}"""


def trip_class() -> Any:
    """Returns the second message of a file, so that its records carry an index."""
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="trip.proto", syntax="proto3")
    file.message_type.add(name="First")
    fields = file.message_type.add(name="Trip").field
    fields.add(name="town", number=1, type=field.TYPE_STRING, label=field.LABEL_OPTIONAL)
    fields.add(name="fare", number=2, type=field.TYPE_INT64, label=field.LABEL_OPTIONAL)
    fields.add(name="stops", number=3, type=field.TYPE_DOUBLE, label=field.LABEL_REPEATED)
    pool: Any = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Trip"))


def first_value(topic: str) -> Any:
    consumer = Consumer({"bootstrap.servers": BROKERS, "group.id": topic})
    consumer.assign([TopicPartition(topic, 0, 0)])
    record: Any = consumer.poll(30)
    consumer.close()
    return record.value()


def exchange(url: str, folder: Path) -> None:
    def tumble(*args: str) -> str:
        command = [TUMBLE, "-b", BROKERS, "--schema-registry", url, "--data-dir", str(folder), *args]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    registry, trip = SchemaRegistryClient({"url": url}), trip_class()
    read_trip = ProtobufDeserializer(trip, schema_registry_client=registry)
    formats: dict[str, tuple[Any, Any, Any]] = {
        "AVRO": (TRIP, AvroSerializer(registry, AVRO), AvroDeserializer(registry)),
        "JSON_SR": (TRIP, JSONSerializer(JSON, registry), JSONDeserializer(None, schema_registry_client=registry)),
        "PROTOBUF": (trip(**TRIP), ProtobufSerializer(trip, registry), read_trip),
    }
    for name, (record, write, read) in formats.items():
        topic = f"{name}_{uuid.uuid4().hex}".upper()
        tumble("-e", f"CREATE TOPIC {topic} WITH (PARTITIONS=1);")
        producer = Producer({"bootstrap.servers": BROKERS})
        producer.produce(topic, write(record, SerializationContext(topic, MessageField.VALUE)))
        assert producer.flush(30) == 0
        assert json.loads(tumble("consume", topic, "--from-beginning", "--max-messages", "1")) == TRIP, name
        tumble(
            "-e",
            f"""SET 'auto.offset.reset' = 'earliest';
            CREATE STREAM {topic} WITH (KAFKA_TOPIC='{topic}');
            CREATE STREAM {topic}_OUT AS SELECT town, fare * 2 AS fare, stops FROM {topic}; FLUSH;""",
        )
        back = read(first_value(topic + "_OUT"), SerializationContext(topic + "_OUT", MessageField.VALUE))
        want = TRIP | {"fare": -500}
        assert back == (trip(**want) if name == "PROTOBUF" else {k.upper(): v for k, v in want.items()}), (name, back)
        tumble("-e", f"DROP STREAM {topic}_OUT DELETE TOPIC; DROP STREAM {topic} DELETE TOPIC;")
        print(f"{name}: read and written")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        # The registry is the one beside the embedded broker of a second tumble.
        address = Path(name, "host", "broker", "registry-address")
        host = subprocess.Popen([TUMBLE, "serve", "--listen", "127.0.0.1:0", "--data-dir", str(Path(name, "host"))])
        try:
            while not (address.exists() and address.read_text()):
                assert host.poll() is None, "the registry did not start"
                time.sleep(0.05)
            exchange("http://" + address.read_text(), Path(name, "data"))
        finally:
            host.terminate()
            host.wait()


if __name__ == "__main__":
    main()
