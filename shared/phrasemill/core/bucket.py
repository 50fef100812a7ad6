"""Reads and writes the artifact store's files in an S3 bucket. Each write is atomic."""

import functools
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import AlreadyExistsError, BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from phrasemill.core.errors import CannotProceed, InvalidInput, Unavailable

if TYPE_CHECKING:
    from obstore.store import ClientConfig

READ_SECONDS = 60
_SMALL_BYTES = 2**16
_URI = re.compile(r"s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(?:/([\w./-]*))?")


class Bucket:
    """`s3://BUCKET/PREFIX`, with the keys, region and endpoint that the usual AWS_* variables give."""

    def __init__(self, uri: str) -> None:
        if not (parts := _URI.fullmatch(uri)):
            raise InvalidInput("the store must be a folder or s3://BUCKET/PREFIX; correct PHRASEMILL_STORE")
        # Without keys, the library would ask the cloud's metadata address for some.
        if not (os.environ.get("AWS_ACCESS_KEY_ID") and os.environ.get("AWS_SECRET_ACCESS_KEY")) and (
            os.environ.get("PHRASEMILL_S3_CREDENTIALS") != "instance"
        ):
            raise CannotProceed(
                f"{uri} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or PHRASEMILL_S3_CREDENTIALS=instance to "
                "use the role of this machine or pod",
                "STORE_REFUSED",
            )
        self._uri = uri
        connect = functools.partial(
            S3Store,
            parts[1],
            prefix=parts[2] or None,
            retry_config={"max_retries": 5, "retry_timeout": timedelta(seconds=30)},
        )
        patient: ClientConfig = {"allow_http": True, "timeout": timedelta(hours=1)}
        with self._talking():
            self._s3 = connect(client_options={**patient, "read_timeout": timedelta(seconds=READ_SECONDS)})
        # The read timeout runs from a request's start to the reply's first byte, so it would cut a slow upload.
        self._uploader = functools.cache(lambda: connect(client_options=patient))

    def put(self, key: str, path: Path) -> None:
        with self._talking(), path.open("rb") as file:
            client = self._s3 if os.fstat(file.fileno()).st_size <= _SMALL_BYTES else self._uploader()
            client.put(key, file, chunk_size=2**25, max_concurrency=4)

    def create(self, key: str, content: bytes) -> bool:
        """Write an object unless it exists. Of several writers at once, one succeeds."""
        with self._talking():
            try:
                self._s3.put(key, content, mode="create")
            except AlreadyExistsError:
                return False
        return True

    def read(self, key: str) -> bytes | None:
        try:
            with self._talking():
                return bytes(self._s3.get(key).bytes())
        except FileNotFoundError:
            return None

    def fetch(self, key: str, path: Path) -> bool:
        """Replace `path` with the object, if there is one."""
        with self._talking():
            try:
                found = self._s3.get(key)
            except FileNotFoundError:
                return False
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".fetch-", dir=path.parent) as folder:
                with (draft := Path(folder) / "file").open("wb") as file:
                    file.writelines(found.stream())
                draft.replace(path)
        return True

    def under(self, folder: str) -> dict[str, tuple[int, datetime]]:
        """The size and time of every object below a key."""
        with self._talking():
            found = self._s3.list(folder).collect()
        return {each["path"]: (each["size"], each["last_modified"]) for each in found}

    def remove(self, key: str) -> None:
        """Remove an object, and all that lie below it."""
        keys = [*self.under(key), key]
        with self._talking():
            self._s3.delete(keys)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except (PermissionDeniedError, UnauthenticatedError):
            raise CannotProceed(f"{self._uri} refused access; check the AWS_* variables", "STORE_REFUSED") from None
        except (BaseError, FileNotFoundError) as error:
            if "NoSuchBucket" in str(error):
                raise CannotProceed(f"the bucket of {self._uri} does not exist; create it", "STORE_REFUSED") from None
            if isinstance(error, FileNotFoundError):
                raise
            cause = str(error).partition("\n")[0].rpartition(" - ")[2][:200]
            raise Unavailable(
                f"cannot use {self._uri} ({cause}); check AWS_ENDPOINT_URL and AWS_REGION", "STORE_UNAVAILABLE"
            ) from None
