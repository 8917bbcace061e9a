"""The publishers' files, which are kept in `DATA_DIR/downloads`."""

import hashlib
import logging
import os
import re
import shutil
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, astuple, dataclass
from pathlib import Path

from filelock import FileLock
from rich.filesize import decimal

from zerog_bench.errors import Unavailable
from zerog_bench.system.console import progress_bar

log = logging.getLogger(__name__)

MIRROR = "ZEROG_BENCH_MIRROR"
_RETRIES = 2
_TIMEOUTS = (5, 60)
"""Seconds to connect, and seconds of silence."""


@dataclass(frozen=True)
class HubFile:
    """A file in a dataset repository of the Hugging Face Hub."""

    repository: str
    path: str
    revision: str = "main"


@dataclass(frozen=True)
class Download:
    """A file that a dataset is made from."""

    name: str
    """Its name in the downloads folder, and on a mirror."""
    source: str | HubFile
    """Its address, or its place on the Hub."""
    _: KW_ONLY
    sha256: str | None = None
    size: int | None = None
    """In bytes. It is only shown to the user, so an estimate will do."""
    unless: str | None = None
    """The name of a file that the user may supply in its place."""

    def path(self, data_dir: Path) -> Path:
        """Where the file lies once it is downloaded into the data folder `data_dir`."""
        return downloads_folder(data_dir) / self.name

    def replacement(self, data_dir: Path) -> Path | None:
        """The user's `unless` file, if it lies in the data folder or among the downloads."""
        folders = (data_dir, self.path(data_dir).parent) if self.unless else ()
        return next(filter(Path.exists, (folder / str(self.unless) for folder in folders)), None)


def download_size(sizes: Collection[int | None]) -> str:
    """The total of some files' sizes, of which some may be estimates and some unknown."""
    known = [size for size in sizes if size is not None]
    unknown = len(sizes) - len(known)
    parts = [f"{unknown} {'file' if unknown == 1 else 'files'} of unknown size"] if unknown else []
    return ", and ".join([*parts, f"about {decimal(sum(known))}"] if known else parts)


def downloads_folder(data_dir: Path) -> Path:
    return data_dir / "downloads"


def missing_files(files: Sequence[Download], data_dir: Path) -> list[Download]:
    """The files that `fetch_files` would download."""
    return [f for f in files if not (f.path(data_dir).exists() or f.replacement(data_dir))]


def fetch_files(files: Sequence[Download], data_dir: Path) -> None:
    """Check the files that are there, and download the others. Raises `Unavailable`.

    A file in the downloads folder may be the user's own, so it is never replaced or deleted.
    """
    for file in files:
        path = file.path(data_dir)
        if path.exists() and not file.replacement(data_dir) and (fault := _fault(path, file)):
            raise Unavailable(
                f"{path} {fault}. Delete it to download it again, "
                f"or replace it with {_shown_address(file)}"
            )
    for file in missing_files(files, data_dir):
        try:
            _download(file, file.path(data_dir))
        except Exception as error:  # Both libraries pass on their HTTP clients' own errors.
            missing = missing_files(files, data_dir)
            steps = (f"{_shown_address(other)} as {other.path(data_dir)}" for other in missing)
            raise Unavailable(
                f"Cannot download {file.name}: {_cause(error)}. "
                f"Try again, or save by hand: {' ; '.join(steps)}"
            ) from error


def _download(file: Download, path: Path) -> None:
    # A fixed folder, so that what a killed run left in it is taken up or removed by the next.
    staging = path.with_name(f".{file.name}.download")
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{file.name}.lock")):  # Two datasets may share a file.
        if path.exists():
            return
        log.info("Downloading %s", file.name)
        source = _source(file)
        if isinstance(source, HubFile):
            arrived = _from_hub(source, staging)
        else:
            arrived = _from_address(source, file.name, staging)
        try:
            if fault := _fault(arrived, file):
                raise Unavailable(f"what arrived {fault}")
            arrived.replace(path)
        finally:
            shutil.rmtree(staging)


def _source(file: Download) -> str | HubFile:
    mirror = os.environ.get(MIRROR, "").strip()
    return f"{mirror.rstrip('/')}/{file.name}" if mirror else file.source


def _from_hub(source: HubFile, folder: Path) -> Path:
    from huggingface_hub import hf_hub_download

    repository, path, revision = astuple(source)
    return Path(
        hf_hub_download(repository, path, repo_type="dataset", revision=revision, local_dir=folder)
    )


def _from_address(address: str, name: str, folder: Path) -> Path:
    import pooch
    import requests

    def transfer(url: str, output: str, owner: object) -> None:
        with requests.get(url, stream=True, timeout=_TIMEOUTS) as response:
            response.raise_for_status()
            size = int(response.headers.get("content-length", 0)) or None
            with Path(output).open("wb") as file, progress_bar(name, size) as advance:
                for block in response.iter_content(2**16):
                    advance(file.write(block))

    pooch.get_logger().setLevel(logging.WARNING)  # It would print a mirror's password.
    files = pooch.create(
        folder, "", registry={name: None}, urls={name: address}, retry_if_failed=_RETRIES
    )
    return Path(files.fetch(name, downloader=transfer))


def _fault(path: Path, file: Download) -> str | None:
    """Why a file is not the declared one, in words that follow its name. None if it is."""
    with path.open("rb") as stream:
        if re.match(rb"(\xef\xbb\xbf)?\s*<(!doctype|html|head)", stream.read(512), re.IGNORECASE):
            return "is a web page, such as a sign-in or quota notice, and not the data"
        stream.seek(0)
        found = file.sha256 and hashlib.file_digest(stream, "sha256").hexdigest()
    return None if found == file.sha256 else f"has the SHA-256 checksum {found}, not {file.sha256}"


def _cause(error: Exception) -> str:
    """Why a download failed. A library's own message may hold a mirror's password."""
    from requests import exceptions

    # The Hub wraps the server's answer in an error of its own.
    for raised in (error, error.__cause__):
        if status := getattr(getattr(raised, "response", None), "status_code", None):
            return f"the server answered {status}"
    match error:
        case Unavailable():
            return str(error)
        case exceptions.ChunkedEncodingError():
            return "the transfer broke off before the end of the file"
        case exceptions.SSLError():
            return "the secure connection to the server failed"
        case exceptions.MissingSchema() | exceptions.InvalidSchema() | exceptions.InvalidURL():
            return f"its address, or {MIRROR}, is not an http:// or https:// address"
        case OSError(strerror=str(reason)):
            return reason
    return f"the server cannot be reached, or stopped answering ({type(error).__name__})"


def _shown_address(file: Download) -> str:
    """The file's address without a mirror's password, since messages are stored in records."""
    from huggingface_hub import hf_hub_url

    source = _source(file)
    if isinstance(source, HubFile):
        repository, path, revision = astuple(source)
        source = hf_hub_url(repository, path, repo_type="dataset", revision=revision)
    return re.sub(r"(?<=//)[^/]*@", "", source)
