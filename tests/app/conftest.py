import html
import io
import json
import re
from pathlib import Path

import pytest

from cohortsift.app.desk import Desk
from cohortsift.app.runner import Job, Runner, stops_in, work
from cohortsift.app.server import make_app
from cohortsift.app.studies import Shelf
from cohortsift.errors import InputError
from cohortsift.progress import Progress

QUICK = {"wording": False, "bootstraps": 0, "repeats": 1, "folds": 3, "inner_folds": 3, "jobs": 1}


class InThisProcess(Runner):
    """A worker takes seconds to start, so only a few tests have a real one."""

    def warm(self):
        pass

    def start(self, name, command, options, out):
        job = self.jobs[name] = Job(None, None, out, "done")
        job.is_settled.set()
        job.has_ended.set()
        try:
            work(command, options, out, Progress())
        except InputError as error:
            job.state, job.stops = "stopped", stops_in(error)


class User:
    """Does what the pages' controls do."""

    def __init__(self, folder, runner):
        self.desk = Desk(Shelf(folder), 8123, patience=600, runner=runner)
        self.client, self.study = make_app(self.desk).test_client(), None

    def ask(self, path, method="GET", **options):
        if not path.startswith("/"):
            path = f"/{self.desk.key}/{path}"
        options = {"base_url": "http://127.0.0.1:8123", "follow_redirects": True} | options
        response = self.client.open(path, method=method, **options)
        if found := re.search(r"/studies/([^/]+)/", response.request.path):
            self.study = self.desk.shelf.study(found[1]) or self.study
        return response

    def at(self, step):
        return f"studies/{self.study.name}/{step}"

    def read(self, path):
        """A page's words."""
        response = self.ask(path)
        assert response.status_code == 200, response.text
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())

    def drop(self, files, to="studies"):
        def content(each):
            if isinstance(each, Path):
                return each.read_bytes()
            return each if isinstance(each, bytes) else each.to_csv(index=False).encode()

        sent = [(io.BytesIO(content(each)), name) for name, each in files.items()]
        return self.ask(to, "POST", data={"files": sent})

    def send(self, name, value, how="set", to="settings"):
        data = {"name": name, "value": value, "how": how}
        return self.ask(self.at(to), "POST", data=data, headers={"X-Live": "1"})

    def choose(self, **settings):
        for name, value in settings.items():
            response = self.send(name, value)
            assert response.status_code == 204, response.text

    def hurry(self):
        with self.study.changing() as settings:
            settings |= {name: QUICK[name] for name in QUICK.keys() & {*self.study.takes, "jobs"}}

    def press(self, step, label, to="settings"):
        buttons = re.findall(r"value='([^']*)'[^>]*><b>(.*?)</b>", self.ask(self.at(step)).text)
        [changes] = {value for value, text in buttons if html.unescape(text) == label}
        assert json.loads(changes)
        assert self.send("remedy", changes, "add", to).status_code == 204

    def run(self):
        """The address that it ends at."""
        self.ask(self.at("run"), "POST")
        if self.desk.runner.is_running(self.study.name):
            assert self.desk.runner.jobs[self.study.name].has_ended.wait(600)
        return self.ask(self.at("run")).request.path


@pytest.fixture(scope="session")
def user_in():
    return lambda folder, runner=None: User(folder, runner or InThisProcess())


@pytest.fixture
def user(user_in, tmp_path):
    return user_in(tmp_path / "studies")


@pytest.fixture(scope="session")
def quick():
    return QUICK
