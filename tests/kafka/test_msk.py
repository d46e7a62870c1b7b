"""AWS's real signer with made-up credentials, against a broker that reads its tokens."""

import os
import time

import pytest
from aws_msk_iam_sasl_signer import MSKAuthTokenProvider

from shoal.config import Settings
from shoal.errors import SettingsError
from shoal.kafka.connection import Connection
from shoal.kafka.msk import with_iam
from tests.broker.topics import wait_until
from tests.rig.in_process import running

IAM = {"sasl.mechanism": "AWS_MSK_IAM"}


@pytest.fixture(autouse=True)
def aws(monkeypatch):
    """The signer can find no real credentials, and asks no host for any."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDTEST")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test-only")


def test_a_worker_logs_in(deploy, broker, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    deployment = deploy()
    deployment.overrides |= {
        "kafka.bootstrap.servers": broker.secure_servers,
        "kafka.sasl.mechanism": "AWS_MSK_IAM",
        "kafka.ssl.ca.location": broker.certificate,
    }
    deployment.feed(200)
    with running(deployment.settings):
        wait_until(lambda: deployment.committed() == {0: 200})
    deployment.assert_as_if_unbroken()


def test_a_token_is_renewed_while_nothing_polls_the_client(monkeypatch):
    signed = []

    def sign(region):
        signed.append(region)
        return "token", 1000 * time.time() + 1000

    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setattr(MSKAuthTokenProvider, "generate_auth_token", sign)
    connection = Connection(Settings(kafka=IAM | {"bootstrap.servers": ""}))
    at_first = len(signed)
    wait_until(lambda: len(signed) > at_first, "a new token")
    del connection


@pytest.mark.parametrize(
    "host",
    [
        "b-1.demo.abc123.c2.kafka.ap-south-1.amazonaws.com:9098",
        "boot-abc123.c1.kafka-serverless.ap-south-1.amazonaws.com:9098",
    ],
)
def test_the_brokers_name_gives_the_region(host, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setattr(MSKAuthTokenProvider, "generate_auth_token", lambda region: (region, 5000))
    assert with_iam(IAM | {"bootstrap.servers": host})["oauth_cb"](None) == ("ap-south-1", 5)


def test_a_missing_region_or_login_is_named(monkeypatch):
    with pytest.raises(SettingsError, match="set AWS_REGION"):
        with_iam(IAM)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(SettingsError, match="needs AWS credentials: none were found"):
        with_iam(IAM)
