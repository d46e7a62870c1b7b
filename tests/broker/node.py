"""The broker's processes."""

import socket
import subprocess
import time
from pathlib import Path

from confluent_kafka.admin import AdminClient

from tests.broker.jars import classpath
from tests.programs import free_port

# A short-lived broker spends more on the optimising compiler than it gets back.
LIGHT_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms256m", "-Xmx1g"]

# Size limits keep their defaults. Only what would make a test wait is shortened.
PROPERTIES = {
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
    "log.cleaner.backoff.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 16 * 2**20,
    "num.network.threads": 2,
    "num.io.threads": 3,
}


class Broker:
    """`with Broker(folder) as broker:` serves `broker.servers`. Data survives stop and start.

    `secure` adds a SASL/SCRAM listener over TLS, `secure_servers`, on which ACLs apply.
    `crashable` runs the controller apart, as real clusters do. A killed node that is its own
    controller leads its partitions again too early, and can lose the markers of a transaction.
    """

    def __init__(self, folder, *, port=None, secure=False, crashable=False, jvm=LIGHT_JVM):
        self.folder = Path(folder)
        self.port = port or free_port()
        self.servers = f"127.0.0.1:{self.port}"
        self.process = self._controller = None
        self._fenced_at = 0
        self._java = ["java", *jvm, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        self._java += ["-cp", classpath()]
        self._log = self.folder / "broker.log"

        controller = f"127.0.0.1:{free_port()}"
        listeners = f"PLAINTEXT://{self.servers}"
        properties = PROPERTIES | {"controller.quorum.voters": f"1@{controller}"}
        if secure:
            self.secure_servers = f"127.0.0.1:{free_port()}"
            self.certificate = self.folder / "broker.crt"
            listeners += f",SASL_SSL://{self.secure_servers}"
            properties |= self._security()
        controller = f"CONTROLLER://{controller}"
        if crashable:
            self._controller_config = self._format("controller", 1, controller, properties)
            self._config = self._format("broker", 2, listeners, properties)
        else:
            self._controller_config = None
            both = f"{listeners},{controller}"
            self._config = self._format("broker,controller", 1, both, properties)

    def __enter__(self):
        self._controller = self._controller_config and self._launch(self._controller_config)
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in filter(None, (self.process, self._controller)):
            process.kill()
            process.wait()

    def start(self):
        time.sleep(max(0, self._fenced_at - time.monotonic()))
        self.process = self._launch(self._config)
        deadline = time.monotonic() + 120
        while not self._listening():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start:\n{self._log.read_text()[-3000:]}")
            time.sleep(0.1)
        self.admin = AdminClient(
            {"bootstrap.servers": self.servers, "log_level": 0, "allow.auto.create.topics": False}
        )
        self.admin.list_topics(timeout=60)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._fenced_at = time.monotonic() + PROPERTIES["broker.session.timeout.ms"] / 1000

    def _format(self, roles, node, listeners, properties):
        properties = properties | {
            "process.roles": roles,
            "node.id": node,
            "listeners": listeners,
            "log.dirs": self.folder / f"data-{node}",
        }
        config = self.folder / f"node-{node}.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        storage = ["kafka.tools.StorageTool", "format", "-t", "c2hvYWwtdGVzdC1icm9rZQ"]
        self._run(*self._java, *storage, "-c", config)
        return config

    def _launch(self, config):
        with self._log.open("a") as log:
            return subprocess.Popen([*self._java, "kafka.Kafka", config], stdout=log, stderr=log)

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _security(self):
        store, password = self.folder / "broker.p12", "test-only"
        keytool = ["keytool", "-keystore", store, "-storepass", password, "-alias", "broker"]
        subject = ["-dname", "CN=127.0.0.1", "-ext", "SAN=ip:127.0.0.1"]
        self._run(*keytool, "-genkeypair", "-keyalg", "EC", *subject)
        self._run(*keytool, "-exportcert", "-rfc", "-file", self.certificate)
        return {
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.location": store,
            "ssl.keystore.password": password,
            "sasl.enabled.mechanisms": "SCRAM-SHA-256",
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",  # the plaintext listener
        }

    def _run(self, *command):
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
