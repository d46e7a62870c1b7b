from shoal.cli.options import Brokers, Config, Input, Name, Overrides, settings_from


def run(
    brokers: Brokers = None,
    input_topic: Input = None,
    name: Name = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Cluster a topic: join the consumer group, and publish snapshots until stopped."""
    settings = settings_from(config, overrides, brokers, input_topic, name)

    from shoal.cli.service import run_service
    from shoal.kafka.worker import Worker

    run_service(Worker, settings)
