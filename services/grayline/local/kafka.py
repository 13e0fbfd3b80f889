"""One Apache Kafka node, both broker and KRaft controller, on loopback."""

import os
import socket
import struct
import uuid
from collections.abc import Sequence
from pathlib import Path

from grayline.local import tools
from grayline.local.folders import Progress, emptied
from grayline.local.jars import kafka_class_path
from grayline.local.processes import LOOPBACK, Supervisor, free_port

# A quick start and a small footprint matter more here than peak throughput.
_JVM_OPTIONS = (
    "-Xms96m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
)

_SETTINGS = """\
process.roles=broker,controller
node.id=1
log.dirs={records}
listeners=PLAINTEXT://{broker},CONTROLLER://{controller}{listeners}
advertised.listeners=PLAINTEXT://{broker}{listeners}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@{controller}
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
group.coordinator.threads=1
offsets.topic.num.partitions=2
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.num.partitions=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
num.network.threads=2
num.io.threads=2
background.threads=2
log.cleaner.dedupe.buffer.size=8388608
log.index.size.max.bytes=1048576
log.segment.bytes=134217728
broker.heartbeat.interval.ms=500
metadata.max.idle.interval.ms=0
{settings}
"""

_FIND_COORDINATOR_KEY = 10


class Kafka:
    """Creating it fetches whatever is missing; `start` runs it on the data in `data_dir/kafka`."""

    def __init__(
        self,
        data_dir: Path,
        progress: Progress,
        *,
        listeners: Sequence[str] = (),
        settings: str = "",
        format_options: Sequence[str] = (),
    ) -> None:
        """`listeners`, such as `SSL://HOST:PORT`, and `settings` are added to the plain ones."""
        self._more = {"listeners": "".join(f",{each}" for each in listeners), "settings": settings}
        self._format_options = format_options
        java = tools.java(progress)
        class_path = os.pathsep.join(map(str, kafka_class_path(java, progress)))
        self._java = [str(java), *_JVM_OPTIONS, "-cp", class_path]
        self._data_dir = data_dir
        self._port = free_port()
        self._controller = f"{LOOPBACK}:{free_port()}"
        self.bootstrap = f"{LOOPBACK}:{self._port}"

    def start(self, supervisor: Supervisor, claim: int) -> None:
        if not (self._data_dir / "kafka").exists():
            self._format(supervisor)
        command = [*self._java, "kafka.Kafka", self._write_settings("kafka")]
        supervisor.start("kafka", command, cwd=self._data_dir, pass_fds=[claim])

    def is_ready(self) -> bool:
        """Whether the broker can serve a consumer group. Asking also makes it create its offsets topic."""
        # Version 0, correlation id 1, no client id, and the group "g".
        request = struct.pack(">hhihh1s", _FIND_COORDINATOR_KEY, 0, 1, -1, 1, b"g")
        try:
            with socket.create_connection((LOOPBACK, self._port), timeout=5) as connection:
                connection.sendall(struct.pack(">i", len(request)) + request)
                with connection.makefile("rb") as response:
                    _size, _correlation_id, error_code = struct.unpack(">iih", response.read(10))
        except (OSError, struct.error):
            return False
        return bool(error_code == 0)

    def _format(self, supervisor: Supervisor) -> None:
        staging = emptied(self._data_dir / "kafka.new")
        command = [*self._java, "kafka.tools.StorageTool", "format", "--config", self._write_settings(staging.name)]
        command += self._format_options
        # Any 22 base64 characters are a cluster id.
        supervisor.start("kafka-format", [*command, f"--cluster-id={uuid.uuid4().hex[:21]}A"], cwd=self._data_dir)
        supervisor.wait_until_done("kafka-format")
        staging.rename(self._data_dir / "kafka")

    def _write_settings(self, records: str) -> str:
        # `records` is relative: log.dirs would split a path at commas and misread non-ASCII names.
        path = self._data_dir / "kafka.properties"
        path.write_text(
            _SETTINGS.format(records=records, broker=self.bootstrap, controller=self._controller, **self._more)
        )
        return path.name
