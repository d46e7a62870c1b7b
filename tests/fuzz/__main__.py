"""Coverage-guided fuzzing with atheris: python -m tests.fuzz [--seconds N] [TARGET ...]

The corpus, and any input that fails, are kept in .cache/fuzz/TARGET.
"""

import argparse
import inspect
import logging
import multiprocessing
import os
import sys
from pathlib import Path

FOLDER = Path(".cache/fuzz")
# Not the compiled code: numba cannot compile instrumented functions.
INSTRUMENTED = (
    "shoal.formats",
    "shoal.pipeline",
    "shoal.clustering.storage",
    "shoal.kafka.checkpoint",
)


def instrument(atheris):
    for name, module in list(sys.modules.items()):
        if name.startswith(INSTRUMENTED):
            classes = filter(inspect.isclass, vars(module).values())
            for owner in [module, *classes]:
                for function in filter(inspect.isfunction, list(vars(owner).values())):
                    if function.__module__ == name and function.__closure__ is None:
                        atheris.instrument_func(function)


def fuzz(name, seconds):
    import atheris

    from tests.fuzz.targets import TARGETS

    logging.disable()
    target, corpus = TARGETS[name], FOLDER / name / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
        target.check(seed)  # imports and compiles all that the target needs
    instrument(atheris)
    options = [f"-max_total_time={seconds}", "-timeout=10", f"-artifact_prefix={corpus.parent}/"]
    quiet = ["-verbosity=0", "-print_funcs=0", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(corpus), *options, *quiet], target.check)
    atheris.Fuzz()


def main():
    # A bad index in compiled code then raises, where it would otherwise corrupt memory unseen.
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(FOLDER.absolute() / "numba"))
    from tests.fuzz.targets import TARGETS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    arguments = parser.parse_args()
    failed = []
    for name in arguments.targets or TARGETS:
        print(f"== {name}", file=sys.stderr)
        # libFuzzer ends its process, so each target gets one.
        process = multiprocessing.get_context("fork").Process(
            target=fuzz, args=(name, arguments.seconds)
        )
        process.start()
        process.join()
        failed += [name] if process.exitcode else []
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
