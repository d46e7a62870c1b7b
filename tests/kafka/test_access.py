"""SASL/SCRAM over TLS, for a user who has exactly the ACLs that `shoal check` prints."""

import re
import uuid

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from tests.broker.topics import grow, wait_until
from tests.rig.administrator import commands, create_topics

PASSWORD = "correct-horse-battery"


class User:
    def __init__(self, deployment):
        self.deployment, self.admin = deployment, deployment.broker.admin
        self.name = f"user-{uuid.uuid4().hex[:8]}"
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096)
        credential = UserScramCredentialUpsertion(self.name, scram, PASSWORD.encode(), b"salt")
        self.admin.alter_user_scram_credentials([credential])[self.name].result()
        wait_until(
            lambda: (
                not self.admin.describe_user_scram_credentials([self.name])[self.name].exception()
            )
        )
        deployment.overrides |= {
            "kafka.bootstrap.servers": deployment.broker.secure_servers,
            "kafka.security.protocol": "SASL_SSL",
            "kafka.sasl.mechanism": "SCRAM-SHA-256",
            "kafka.sasl.username": self.name,
            "kafka.sasl.password": PASSWORD,
            "kafka.ssl.ca.location": deployment.broker.certificate,
        }
        refused = deployment.command("check", exit_code=1)
        assert f"missing ACL: READ or WRITE on topic {deployment.topic}" in refused
        self.topics, self.basic_acls, self.managing_acls = refused.split("\n# ")[1:]

    def grant(self, printed, but=None):
        acls = []
        for words in commands(printed, "kafka-acls.sh"):
            (kind,) = {"topic", "group", "transactional-id"} & words.keys()
            pattern = words.get("resource-pattern-type", ["literal"])[0]
            for operation in words["operation"]:
                name = words[kind][0]
                if but != (kind, name, operation):
                    operation = re.sub("(?<=.)([A-Z])", r"_\1", operation)
                    resource = kind.replace("-", "_"), name, pattern
                    acls.append(AclBinding(*resource, f"User:{self.name}", "*", operation, "allow"))
        for answer in self.admin.create_acls(acls).values():
            answer.result()
        mine = AclBindingFilter("any", None, "any", f"User:{self.name}", None, "any", "any")
        wait_until(lambda: set(acls) <= set(self.admin.describe_acls(mine).result()))

    def have_topics_created(self):
        create_topics(self.deployment.broker, self.topics)


@pytest.fixture
def user(deploy):
    deployment = deploy(2)
    yield User(deployment)
    assert not any(PASSWORD in each.output for each in deployment.processes)


def use_every_command(deployment):
    deployment.feed(1000)
    assert "Ready for" in deployment.command("check")
    worker = deployment.start()
    deployment.catch_up()
    assert PASSWORD not in worker.get("/metrics")[1]
    worker.stop()
    deployment.feed(500)
    deployment.start()
    deployment.assert_as_if_unbroken()
    deployment.command("reset", "--to", "latest", "--yes")
    assert not any("Cannot verify" in each.output for each in deployment.processes)


def test_with_the_right_to_create_topics(user):
    user.grant(user.basic_acls + "\n" + user.managing_acls)
    use_every_command(user.deployment)
    grow(user.deployment.broker, user.deployment.topic, 3)
    user.deployment.feed(200)
    user.deployment.run_to_end()


@pytest.mark.parametrize("manage", [True, False])
def test_without_the_right_to_create_topics(user, manage):
    user.deployment.overrides["topics.manage"] = manage
    user.grant(user.basic_acls)
    cause = "missing ACL: CREATE on topic" if manage else "topics.manage is false"
    for command in ("check", "run"):
        assert cause in user.deployment.command(command, exit_code=1)
    user.have_topics_created()
    use_every_command(user.deployment)


@pytest.mark.parametrize(
    ("kind", "suffix", "operation", "named"),
    [
        ("topic", ".state", "Read", "READ on topic {}"),
        ("topic", ".state", "Write", "WRITE on topic {}"),
        ("topic", ".events", "Write", "WRITE on topic {}"),
        ("topic", ".dead-letters", "Write", "WRITE on topic {}"),
        ("group", "", "Read", "READ on group {}"),
        ("transactional-id", "-", "Write", "WRITE on transactional ids with the prefix {}"),
    ],
)
def test_a_missing_acl_is_named(user, kind, suffix, operation, named):
    name = user.deployment.settings.group + suffix
    user.have_topics_created()
    user.grant(user.basic_acls, but=(kind, name, operation))
    for command in ("check", "run"):
        assert named.format(name) in user.deployment.command(command, exit_code=1)


def test_a_wrong_password_is_named_but_not_shown(user):
    user.deployment.overrides["kafka.sasl.password"] = PASSWORD + "-wrong"
    assert "Authentication failed" in user.deployment.command("run", exit_code=1)


def test_merge_needs_only_what_check_prints_for_it(deploy):
    deployment = deploy(2)
    deployment.feed(500)
    deployment.run_to_end()
    user = User(deployment)
    refused = deployment.command("check", "--merge", exit_code=1)
    user.topics, acls, _ = refused.split("\n# ")[1:]
    user.have_topics_created()
    group = f"{deployment.settings.group}.merge"
    user.grant(acls, but=("group", group, "Read"))
    assert f"READ on group {group}" in deployment.command("merge", exit_code=1)
    user.grant(acls)
    assert "Ready for `shoal merge`" in deployment.command("check", "--merge")
    deployment.launch("merge")
    wait_until(lambda: deployment.records("merged_events"), "the merged view")


def test_workers_that_merge_need_only_what_check_prints_for_them(deploy):
    deployment = deploy(2, {"output.merged": True})
    user, group = User(deployment), f"{deployment.settings.group}.merge"
    user.grant(user.basic_acls + "\n" + user.managing_acls, but=("group", group, "Read"))
    for command in ("check", "run"):
        assert f"READ on group {group}" in deployment.command(command, exit_code=1)
    user.grant(user.basic_acls)
    assert f"{deployment.settings.topic('merged')} exists" in deployment.command("check")
    deployment.feed(500)
    worker = deployment.start()
    wait_until(lambda: deployment.records("merged_events"), "the merged view")
    wait_until(
        lambda: deployment.feed(10) or worker.metric("shoal_merged_ids_total", result="found")
    )
