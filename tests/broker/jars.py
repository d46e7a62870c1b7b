"""Kafka's jars, fetched once into the user's cache folder. `KAFKA_VERSION` picks the release."""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

POM = Path(__file__).with_name("pom.xml")
VERSION = os.environ.get("KAFKA_VERSION") or "4.4.0"


def cache_folder():
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home / "shoal" / f"kafka-{VERSION}-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"


def programs_needed():
    return ["java"] if cache_folder().exists() else ["java", "mvn"]


def classpath():
    folder = cache_folder()
    if not folder.exists():
        print(f"Fetching Apache Kafka into {folder}", file=sys.stderr)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            pom = Path(scratch, POM.name)  # Maven writes beside the pom
            pom.write_bytes(POM.read_bytes())
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={scratch}/jars"]
            maven = ["mvn", "-q", "-B", "-f", pom, f"-Dkafka.version={VERSION}"]
            subprocess.run([*maven, *goal], check=True)
            if not folder.exists():
                Path(scratch, "jars").rename(folder)
    return f"{folder}/*"
