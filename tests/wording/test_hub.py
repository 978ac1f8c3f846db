"""Fetching a model by name, from a stand-in for the hub."""

from types import SimpleNamespace

import pytest
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.wording import hub, load_encoder

PLAIN = ["config.json", "model.safetensors"]
REVISION = "a" * 40


class Refusal(HfHubHTTPError):
    def __init__(self, status):
        self.response = SimpleNamespace(status_code=status)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The cache holds lab/model as transformers leaves it. ``answer`` is files or a status."""
    repository = tmp_path / "models--lab--model"
    state = SimpleNamespace(answer=PLAIN, asked=0, folder=repository / "snapshots" / REVISION)

    def model_info(name, **_):
        state.asked += 1
        if isinstance(state.answer, int):
            raise Refusal(state.answer)
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=f) for f in state.answer])

    def download(name, file, revision=None):
        if file not in state.answer:  # The client notes in its cache that there is no such file.
            (repository / ".no_exist" / REVISION).mkdir(parents=True)
            (repository / ".no_exist" / REVISION / file).touch()
            raise EntryNotFoundError(file)
        (state.folder / file).parent.mkdir(parents=True, exist_ok=True)
        (state.folder / file).touch()
        return str(state.folder / file)

    for file in PLAIN:
        download("lab/model", file)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(REVISION)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.model_info", model_info)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr(hub, "require_torch", lambda purpose: None)
    return state


@pytest.mark.parametrize("status", [401, 404])
def test_an_unknown_model_is_named(server, status):
    server.answer = status
    with pytest.raises(InputError, match=r"neither a folder here nor a public model.*--no-wording"):
        load_encoder("lab/modle")


def test_a_folder_that_is_not_there_is_named():
    with pytest.raises(InputError, match="neither a folder here nor a public model"):
        load_encoder("./no/such/folder")


def test_a_proxys_refusal_is_no_misspelling(server):
    server.answer = 403
    with pytest.raises(InputError, match=r"HTTP 403.*proxy.*--no-wording") as refusal:
        hub.fetch(hub.DEFAULT_MODEL)
    assert "spelling" not in str(refusal.value)


def test_a_cached_model_gains_the_files_that_give_its_pooling(server):
    server.answer = [*PLAIN, "modules.json", "1_Pooling/config.json"]
    assert hub.fetch("lab/model") == hub.fetch("lab/model") == server.folder
    assert (server.folder / "1_Pooling/config.json").exists()
    assert server.asked == 1


def test_a_plain_model_is_asked_about_once(server):
    assert hub.fetch("lab/model") == hub.fetch("lab/model") == server.folder
    assert server.asked == 1


def test_a_pooling_that_cannot_be_checked_gets_a_warning(server):
    server.answer = 503
    with pytest.warns(CohortsiftWarning, match=r"no modules\.json.*Mean pooling was used"):
        assert hub.fetch("lab/model") == server.folder


def test_the_default_model_is_fetched_at_its_pinned_revision(server, monkeypatch, tmp_path):
    """A later revision that another program left in the cache is passed over."""
    cache = tmp_path / f"models--{hub.DEFAULT_MODEL.replace('/', '--')}"
    server.answer = ["config.json", "model.onnx"]

    def download(name, file, revision=None):
        (folder := cache / "snapshots" / (revision or REVISION)).mkdir(parents=True, exist_ok=True)
        (folder / file).touch()
        return str(folder / file)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    for file in server.answer:
        download(hub.DEFAULT_MODEL, file)
    (cache / "refs").mkdir()
    (cache / "refs/main").write_text(REVISION)
    for _ in range(2):
        assert hub.fetch(hub.DEFAULT_MODEL).name == "751bff37182d3f1213fa05d7196b954e230abad9"
    assert server.asked == 1


def test_the_default_model_is_found_where_the_client_keeps_it_without_asking_it(monkeypatch):
    load_encoder()
    _, by_the_client = hub._cached(hub.DEFAULT_MODEL)
    monkeypatch.setattr(hub, "_look_up", None)
    assert hub.fetch(hub.DEFAULT_MODEL) == by_the_client
