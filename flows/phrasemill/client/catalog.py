"""The public corpora that Phrasemill knows, and downloading one. Nothing is fetched unless a user names it."""

import hashlib
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from phrasemill.core.errors import CannotProceed, InvalidInput, NotFound, Unavailable

MAX_BYTES = 20 * 2**30
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class PublicCorpus:
    name: str
    kind: str
    content: str
    makers: str
    licence: str
    address: str
    direct: bool = True
    """Whether the address is that of the file. If not, it is a page that links to the file."""
    md5: str | None = None
    members: tuple[str, ...] = ()
    """The files to keep of a zip archive."""


CORPORA = (
    PublicCorpus(
        "trec-mq-2009",
        "queries",
        "40,000 web queries",
        "NIST, TREC Million Query 2009",
        "none stated",
        "https://trec.nist.gov/data/million.query/09/09.mq.topics.20001-60000.gz",
        md5="6347147d4d6c847f0423709140a7b10d",
    ),
    PublicCorpus(
        "orcas",
        "queries",
        "10.4M web queries",
        "Microsoft",
        "non-commercial",
        "https://msmarco.z22.web.core.windows.net/msmarcoranking/orcas-doctrain-queries.tsv.gz",
        md5="519c5f522294406e3b0574d7d53cf233",
    ),
    PublicCorpus(
        "qqp",
        "pairs",
        "404,290 labelled question pairs",
        "Quora",
        "non-commercial",
        "http://qim.fs.quoracdn.net/quora_duplicate_questions.tsv",
    ),
    PublicCorpus(
        "qqp-wang",
        "pairs",
        "The usual split of qqp, tokenised",
        "Wang, Hamza and Florian 2017",
        "non-commercial",
        "https://github.com/zhiguowang/BiMPM",
        direct=False,
    ),
    PublicCorpus(
        "coco",
        "pairs",
        "Captions of 123,000 images",
        "COCO Consortium",
        "CC BY 4.0",
        "http://images.cocodataset.org/annotations/annotations_trainval2017.zip",
        members=("captions_train2017.json", "captions_val2017.json"),
    ),
    PublicCorpus(
        "paranmt",
        "pairs",
        "50M back-translated pairs",
        "Wieting and Gimpel 2018",
        "see its page",
        "https://www.cs.cmu.edu/~jwieting",
        direct=False,
    ),
)


def find(name: str) -> PublicCorpus:
    for corpus in CORPORA:
        if corpus.name == name.lower():
            return corpus
    names = ", ".join(corpus.name for corpus in CORPORA)
    raise NotFound(f"there is no public corpus {name!r}; choose one of {names}", "NO_SUCH_CORPUS")


def download(corpus: PublicCorpus, url: str | None, folder: Path, report: Callable[[int, int], None]) -> list[Path]:
    """Download a corpus, from `url` if it is given, and return its files. `report` gets bytes done and in all."""
    if not corpus.direct:
        fix = f"download it from {corpus.address} and give the file to `phrasemill clean`"
        raise CannotProceed(f"{corpus.name} has no direct address; {fix}", "NO_ADDRESS")
    path = folder / PurePosixPath(corpus.address).name
    _get(url or corpus.address, path, report)
    if corpus.md5:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
        if digest != corpus.md5:
            problem = f"the download of {corpus.name} has the MD5 {digest}, not {corpus.md5}, so it was not kept"
            raise CannotProceed(f"{problem}; try again, or give a mirror with --url", "BAD_CHECKSUM")
    return _extract(path, corpus.members) if corpus.members else [path]


def _get(url: str, path: Path, report: Callable[[int, int], None]) -> None:
    import http.client
    import urllib.request

    if not url.lower().startswith(("http://", "https://")):
        raise InvalidInput("--url takes an http or https address; give a local file to `phrasemill clean`")
    fix = "try again, or give a mirror with --url"
    with path.open("wb") as file:
        try:
            with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                if response.headers.get_content_type() == "text/html":
                    raise Unavailable(f"the address gave a web page, not the corpus; {fix}", "DOWNLOAD_FAILED")
                size = response.length or 0
                while data := response.read(2**20):
                    file.write(data)
                    if max(size, file.tell()) > MAX_BYTES:
                        raise InvalidInput(f"the download is over {MAX_BYTES >> 30} GiB; check --url", "TOO_LARGE")
                    report(file.tell(), size)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Unavailable(f"the download failed ({error}); {fix}", "DOWNLOAD_FAILED") from None
        if file.tell() < max(size, 1):
            raise Unavailable(f"the download stopped after {file.tell():,} bytes; {fix}", "DOWNLOAD_FAILED")


def _extract(path: Path, names: tuple[str, ...]) -> list[Path]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePosixPath(info.filename).name: info for info in archive.infolist()}
            for name in names:
                if members[name].file_size > MAX_BYTES:
                    raise zipfile.BadZipFile
                with archive.open(members[name]) as source, path.with_name(name).open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, KeyError):
        raise CannotProceed(f"the download is not an archive with {names[0]}; check --url", "BAD_FILE") from None
    return [path.with_name(name) for name in names]
