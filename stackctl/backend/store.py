"""Connects to the bucket that holds the state, and puts boto3's errors in plain words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, cast
from urllib.parse import urlencode, urlsplit

import boto3
from botocore import exceptions
from botocore.config import Config

from ..errors import BadInput, Failure
from ..terminal import printable

if TYPE_CHECKING:
    from types_boto3_kms import KMSClient
    from types_boto3_s3 import S3Client

_BUCKET_NAME = re.compile(r"(?!.*\.\.|(\d+\.){3}\d+$)[a-z0-9][-.a-z0-9]{1,61}[a-z0-9]")
_ENDPOINT = re.compile(r"https?://(\[[0-9a-f:]+\]|[-.\w]+)(:\d{1,5})?(/[-./\w]*)?", re.ASCII)
_CLIENT = Config(connect_timeout=10, retries={"mode": "standard", "total_max_attempts": 2})
_BAD_CREDENTIALS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken"}


class Store:
    """A bucket on S3 or a compatible store, with the clients that reach it."""

    def __init__(self, bucket: str, endpoint: str | None, region: str | None) -> None:
        if not _BUCKET_NAME.fullmatch(bucket):
            raise BadInput(
                f"{bucket!r} is not a bucket name: use 3 to 63 lower-case letters, digits, "
                "hyphens and dots, with a letter or digit at each end"
            )
        if endpoint is not None and not _ENDPOINT.fullmatch(endpoint):
            # The message does not quote the endpoint, which may hold a password.
            raise BadInput("--endpoint: expected https://HOST[:PORT], with no credentials in it")
        self.bucket = bucket
        self._session = boto3.Session(region_name=region)
        self.region = self._session.region_name or "us-east-1"
        try:
            self.s3: S3Client = self._session.client(
                "s3", self.region, endpoint_url=endpoint, config=_CLIENT
            )
        except ValueError as error:
            raise BadInput(printable(str(error))) from None
        # The client knows the real endpoint, which AWS_ENDPOINT_URL or a profile can set too.
        url = self.s3.meta.endpoint_url
        on_aws = (urlsplit(url).hostname or "").endswith((".amazonaws.com", ".amazonaws.com.cn"))
        self.endpoint = None if on_aws else url.rstrip("/")

    @cached_property
    def kms(self) -> "KMSClient":
        """The KMS client. It uses the store's endpoint, so its credentials never go to AWS."""
        client = self._session.client(
            "kms", self.region, endpoint_url=self.endpoint, config=_CLIENT
        )
        return cast("KMSClient", client)


def backend_url(bucket: str, region: str, endpoint: str | None) -> str:
    path_style = "&use_path_style=true" if endpoint else ""
    return f"s3://{bucket}?{_query(region, endpoint)}{path_style}"


def secrets_provider_url(alias: str, region: str, endpoint: str | None) -> str:
    return f"awskms://{alias}?{_query(region, endpoint)}"


def _query(region: str, endpoint: str | None) -> str:
    return urlencode({"region": region} | ({"endpoint": endpoint} if endpoint else {}), safe=":/")


def code_of(error: exceptions.ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


@contextmanager
def open_store(bucket: str, endpoint: str | None, region: str | None) -> Iterator[Store]:
    """Opens the store, and turns any boto3 error inside the block into a message."""
    try:
        yield Store(bucket, endpoint, region)
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
        raise BadInput(
            "no credentials: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        ) from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        raise Failure(f"cannot reach the store; check --endpoint: {error}") from None
    except exceptions.BotoCoreError as error:
        raise BadInput(printable(str(error))) from None
    except exceptions.ClientError as error:
        raise Failure(printable(_explain(error, bucket))) from None


def _explain(error: exceptions.ClientError, bucket: str) -> str:
    code, operation = code_of(error), error.operation_name
    if code in _BAD_CREDENTIALS:
        return f"the store does not accept these credentials ({code})"
    if code == "BucketAlreadyExists":
        return f"the bucket {bucket} belongs to someone else: choose another name"
    if code in ("AccessDenied", "AllAccessDisabled", "403"):
        return (
            f"{operation} on {bucket} was denied: either the bucket belongs to someone else, "
            "and you need another name, or these credentials lack that permission"
        )
    if code == "NoSuchBucket":
        return f"there is no bucket {bucket}"
    return f"{operation} failed ({code}): {error.response.get('Error', {}).get('Message', '')}"
