from shoal.cli.options import Brokers, Config, Input, Name, Overrides, settings_from


def merge(
    brokers: Brokers = None,
    input_topic: Input = None,
    name: Name = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Publish one view of the whole topic, from the models of all its partitions."""
    settings = settings_from(config, overrides, brokers, input_topic, name)

    from shoal.cli.service import run_service
    from shoal.kafka.merge import Merge

    run_service(Merge, settings)
