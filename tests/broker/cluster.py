"""A controller and its brokers."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from tests.broker.jars import classpath
from tests.broker.node import Node, run
from tests.broker.topics import wait_until
from tests.programs import free_port

# A short-lived broker spends more on the optimising compiler than it gets back.
LIGHT_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms256m", "-Xmx1g"]

_PLUGINS = Path(__file__).with_name("plugins")
_REPLICATED = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.replication.factor": 3,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "transaction.state.log.num.partitions": 3,
    "replica.fetch.backoff.ms": 100,
    "replica.fetch.wait.max.ms": 100,
}


class Cluster:
    """`with Cluster(folder) as cluster:` serves `cluster.servers` from each of `cluster.brokers`.

    `crashable` runs the controller apart, as real clusters do. A killed node that is its own
    controller leads its partitions again too early, and can lose the markers of a transaction.
    """

    def __init__(self, folder, ports=None, *, crashable=True, jvm=LIGHT_JVM, properties=None):
        ports = ports or [free_port() for _ in range(3)]
        self.folder = Path(folder)
        self.servers = ",".join(f"127.0.0.1:{port}" for port in ports)
        java = ["java", *jvm, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        java += ["-cp", f"{classpath()}:{self.folder / 'plugins'}"]
        controller_port = free_port()
        controller = f"CONTROLLER://127.0.0.1:{controller_port}"
        shared = {"controller.quorum.voters": f"1@127.0.0.1:{controller_port}"}
        shared |= (_REPLICATED if len(ports) == 3 else {}) | (properties or {})

        def node(number, port, roles, *listeners):
            own = {"process.roles": roles, "listeners": ",".join(listeners)}
            return Node(java, self.folder, number, port, shared | own)

        if crashable:
            self.brokers = [
                node(number, port, "broker", *self._listeners(port))
                for number, port in enumerate(ports, 2)
            ]
            self._nodes = [node(1, controller_port, "controller", controller), *self.brokers]
        else:
            (port,) = ports
            both = node(1, port, "broker,controller", *self._listeners(port), controller)
            self._nodes = self.brokers = [both]

    def __enter__(self):
        try:
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda node: node.format() or node.start(), self._nodes))
            self._connect()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in self._nodes:
            node.kill()

    def coordinator(self, group):
        """The broker that coordinates the group."""

        def ask():
            admin = self._new_admin()  # librdkafka aborts if the coordinator it knew has gone.
            answer = admin.describe_consumer_groups([group], request_timeout=30)[group]
            return not answer.exception() and answer.result()

        number = wait_until(ask, f"the coordinator of {group}").coordinator.id
        return next(broker for broker in self.brokers if broker.number == number)

    def wait_until_in_sync(self):
        """After this, any one broker may go."""

        def is_in_sync():
            try:
                cluster = self.admin.list_topics(timeout=5)
            except KafkaException:
                return False
            partitions = [p for topic in cluster.topics.values() for p in topic.partitions.values()]
            is_whole = len(cluster.brokers) == len(self.brokers)
            return is_whole and all(len(p.isrs) == len(p.replicas) for p in partitions)

        wait_until(is_in_sync, "the replicas", 120)

    def _listeners(self, port):
        return [f"PLAINTEXT://127.0.0.1:{port}"]

    def _connect(self):
        self.admin = self._new_admin()
        self.wait_until_in_sync()

    def _new_admin(self):
        return AdminClient(
            {"bootstrap.servers": self.servers, "log_level": 0, "allow.auto.create.topics": False}
        )


class Broker(Cluster):
    """A cluster of one broker.

    `hosted` makes it like a service. It adds `secure_servers`, a TLS listener for SCRAM and for
    Amazon's tokens on which ACLs apply, and it limits the settings of topics named `hosted-...`.
    """

    def __init__(self, folder, *, port=None, hosted=False, crashable=False, jvm=LIGHT_JVM):
        self.secure_servers = f"127.0.0.1:{free_port()}" if hosted else None
        self.certificate = Path(folder, "broker.crt")
        properties = self._host(Path(folder)) if hosted else {}
        ports = [port or free_port()]
        super().__init__(folder, ports, crashable=crashable, jvm=jvm, properties=properties)
        (self._node,) = self.brokers
        self.stop, self.kill = self._node.stop, self._node.kill

    @property
    def process(self):
        return self._node.process

    def start(self):
        self._node.start()
        self._connect()

    def _listeners(self, port):
        secure = [f"SASL_SSL://{self.secure_servers}"] if self.secure_servers else []
        return super()._listeners(port) + secure

    def _host(self, folder):
        run("javac", "-cp", classpath(), "-d", folder / "plugins", *_PLUGINS.glob("*.java"))
        store, password = folder / "broker.p12", "test-only"
        keytool = ["keytool", "-keystore", store, "-storepass", password, "-alias", "broker"]
        subject = ["-dname", "CN=127.0.0.1", "-ext", "SAN=ip:127.0.0.1"]
        run(*keytool, "-genkeypair", "-keyalg", "EC", *subject)
        run(*keytool, "-exportcert", "-rfc", "-file", self.certificate)
        modules, listener = "org.apache.kafka.common.security", "listener.name.sasl_ssl"
        return {
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.location": store,
            "ssl.keystore.password": password,
            "sasl.enabled.mechanisms": "SCRAM-SHA-256,OAUTHBEARER",
            f"{listener}.scram-sha-256.sasl.jaas.config": (
                f"{modules}.scram.ScramLoginModule required;"
            ),
            f"{listener}.oauthbearer.sasl.jaas.config": (
                f"{modules}.oauthbearer.OAuthBearerLoginModule required;"
            ),
            f"{listener}.oauthbearer.sasl.server.callback.handler.class": "IamTokens",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:AKIDTEST",  # the plaintext listener, and IAM
            "create.topic.policy.class.name": "TopicLimits",
        }
