import hashlib
import json
import shutil
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from sacrebleu.dataset import DATASETS
from sacrebleu.dataset.fake_sgml import FakeSGMLDataset
from toys import make, number_pairs, results, semaug, toy_config, write_config, write_corpus, write_lines
from typer.testing import CliRunner
from xxhash import xxh3_128_hexdigest

from semaug import SemaugError
from semaug.cli.fetching import fetched
from semaug.cli.main import app
from semaug.inputs.datasets import READER_VERSION, Dataset
from semaug.plan.plan import Plan
from semaug.settings.config import parse_config
from semaug.text.corpus import Corpus, Monolingual


class Site:
    """Serves a folder on loopback, and remembers what was asked for."""

    def __init__(self, folder):
        self.folder, self.asked = folder, []

        class Handler(SimpleHTTPRequestHandler):
            log_message = staticmethod(lambda *_: None)
            log_request = lambda handler, *_: self.asked.append(handler.path)  # noqa: E731

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.root = f"http://127.0.0.1:{self.server.server_port}"

    def digest(self, name, algorithm="sha256"):
        return hashlib.new(algorithm, (self.folder / name).read_bytes()).hexdigest()

    def url(self, name):
        return f"{self.root}/{name}#sha256={self.digest(name)}"


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site = Site(tmp_path_factory.mktemp("site"))
    write_lines(site.folder / "my corpus.tsv", map("\t".join, number_pairs(100)[60:]))
    threading.Thread(target=site.server.serve_forever, args=(0.01,)).start()
    yield site
    site.server.shutdown()
    site.server.server_close()


@pytest.fixture
def config(here, site):
    config = toy_config(here, 10, shards={"prepare": 2})
    config["data"]["train"] = site.url("my corpus.tsv")
    return config


def test_a_dry_run_fetches_nothing_and_a_run_fetches_once(here, site, config):
    write_config(here, config)
    assert "download_file" in (dry := semaug(here, "run", "--dry-run", "--cores", "1")).out + dry.err
    assert site.asked == []
    semaug(here, "run", "--cores", "1", "download")
    assert results(make(config, "prepare").targets["prepare"][0])["kept"] == 40
    assert site.asked == ["/my%20corpus.tsv"]


def test_a_download_is_known_by_its_checksum_before_and_after_and_from_any_mirror(site, config):
    before = set(Plan(parse_config(config)).jobs)
    assert results(make(config, "prepare").targets["prepare"][0])["read"] == 40
    config["data"]["train"] = config["data"]["train"].replace(site.root, f"{site.root}/mirror")
    assert set(Plan(parse_config(config)).jobs) == before
    config["data"]["train"] = config["data"]["train"][:-64] + "0" * 64
    assert not set(Plan(parse_config(config)).jobs) & before


def test_two_sides_and_monolingual_text_may_be_urls_all_the_way_to_the_report(site, config):
    write_corpus(site.folder / "c", number_pairs(5, seed=1))
    write_lines(site.folder / "mono.de", ["eins zwei."])
    config["data"] |= {"test": {"source": site.url("c.en"), "target": site.url("c.de")}, "mono": site.url("mono.de")}
    plan = make(config | {"systems": ["syn"], "samples": 1}, "report")
    assert len(plan.view["translations/syn/test.txt"].read_text().splitlines()) == 5
    assert sorted(site.asked) == ["/c.de", "/c.en", "/mono.de", "/my%20corpus.tsv"]


def test_a_changed_or_missing_file_leaves_nothing(site, config):
    write_lines(site.folder / "my corpus.tsv", ["a\tb"])
    with pytest.raises(SemaugError, match=f"has sha256 {site.digest('my corpus.tsv')}, not"):
        make(config, "prepare")
    (site.folder / "my corpus.tsv").unlink()
    with pytest.raises(SemaugError, match=r"could not be downloaded: .*404"):
        make(config, "prepare")
    assert not list(Path("results/store").glob("downloaded/*"))


def test_a_file_may_be_named_in_the_query(here, site):
    with zipfile.ZipFile(site.folder / "get.php", "w") as archive:
        archive.writestr("c.en", "dog\n")
        archive.writestr("c.de", "Hund\n")
    url = site.url("get.php").replace("#", "?v=1&f=moses%2Fde-en.zip#")
    assert list(fetched(Corpus(url, "en", "de")).pairs()) == [("dog", "Hund")]


@pytest.mark.parametrize(
    ("corpus", "version"),
    [
        (Corpus("a/c.en", "en", "de", ("b/c.de",)), 3),
        (Corpus("a/test", "en", "de"), 3),
        (Corpus("a/de-en.txt.zip", "en", "de"), 3),
        (Monolingual("a/news.de.gz", "de"), 3),
        (Monolingual("a/codes"), 3),
        (Corpus("a/c.tmx", "en", "de"), READER_VERSION),
    ],
)
def test_a_download_of_plain_lines_keeps_its_released_key(corpus, version):
    reading = ["en", "de", []] if isinstance(corpus, Corpus) else None
    expected = xxh3_128_hexdigest(json.dumps([[version, reading], ["a"]]).encode())
    assert Dataset.downloaded(corpus, [Path("a")]).digest == expected


def test_a_url_needs_a_checksum_and_http(site, config):
    for url, message in {f"{site.root}/c.tsv": "needs its checksum", "file:///c.tsv": "not an http"}.items():
        config["data"]["train"] = url
        with pytest.raises(SemaugError, match=f"data.train: .*{message}"):
            Plan(parse_config(config))


@pytest.mark.parametrize("name", ["toy14", "sacrebleu:toy14"])
def test_a_sacrebleu_name_stands_for_its_test_set(site, config, monkeypatch, name):
    (site.folder / "test").mkdir()
    for file, text in {"src": "A dog", "a": "Ein Hund", "b": "Ein Köter"}.items():
        write_lines(site.folder / f"test/{file}.sgm", [f'<seg id="1">{text}</seg>'])
    shutil.make_archive(site.folder / "toy", "gztar", site.folder, "test")
    files = {"en-de": ["test/src.sgm", "test/a.sgm", "test/b.sgm"]}
    known = FakeSGMLDataset(
        "toy14", [f"{site.root}/toy.tar.gz"], md5=[site.digest("toy.tar.gz", "md5")], langpairs=files
    )
    monkeypatch.setitem(DATASETS, "toy14", known)
    config["data"]["test"] = name
    with pytest.raises(SemaugError, match="toy14 has no en-fr, only en-de"):
        Plan(parse_config(config | {"target": "fr", "data": dict.fromkeys(("train", "valid", "test"), name)}))
    plan = make(config, "prepare")
    [test] = plan.jobs[plan.targets["prepare"][0]].test
    assert list(test.segments()) == [("A dog", ["Ein Hund", "Ein Köter"])]
    shown = CliRunner().invoke(app, ["corpus", name, "--source", "en", "--target", "de"])
    assert shown.stdout == "A dog\tEin Hund\n"
    assert site.asked.count("/toy.tar.gz") == 1
