"""One runner, many repositories: which is whose, and what each says of itself."""

import pytest

from scheduling.client.runner.git.checkouts import Checkouts
from scheduling.client.runner.git.repository import Repository
from scheduling.client.runner.results import NeedsPerson
from tests.factories import configure, tick
from tests.integration.running import commit, executor_in, files_on, git, make_repository, runner

WRITE = "echo mine > new.txt"


@pytest.fixture
def clone(tmp_path):
    def clone(name, url):
        git(make_repository(tmp_path / name), "remote", "add", "origin", url)
        return Repository.open(tmp_path / name, None, None)

    return clone


def test_a_folder_is_found_by_its_remote_or_else_by_its_name(clone):
    shop, docs = clone("store", "git@github.com:Acme/Shop.git"), clone("docs", "/srv/docs")
    checkouts = Checkouts({}, None, [docs, shop])
    assert (checkouts.find("docs", "acme/shop"), checkouts.find("docs", "")) == (shop, docs)
    for project, wanted in [("docs", "acme/docs"), ("shop", "")]:
        with pytest.raises(NeedsPerson, match=f"--repo {project}=PATH"):
            checkouts.find(project, wanted)


def test_of_two_clones_only_the_one_with_the_projects_name_is_taken(clone):
    clones = [clone(name, "https://github.com/acme/shop") for name in ("copy", "shop")]
    assert Checkouts({}, None, clones).find("shop", "acme/shop") == clones[1]
    with pytest.raises(NeedsPerson, match="each have acme/shop"):
        Checkouts({}, None, clones).find("web", "acme/shop")


def test_another_repositorys_task_is_neither_claimed_nor_worked_on(api, repo, step, task, capfd):
    git(repo, "remote", "add", "origin", "https://github.com/acme/docs")
    configure(api.project, repository="acme/shop")
    tick(api.project)
    running = runner(api, WRITE, executor_in(repo))
    assert running._claim() is None
    running.console.flush(running.stop)
    assert "shop: nothing is claimed, since" in capfd.readouterr().err
    assert "acme/shop, which is no remote" in step(WRITE)["last_error"]
    assert git(repo, "branch", "--list", "tickboard/*") == ""


def test_the_file_is_read_from_the_base_and_a_flag_overrides_it(repo, step, task):
    settings = 'setup = "touch ready"\r\ncheck = "test ! -e new.txt"\r\ncommit_message = "é {key}"'
    commit(repo, ".tickboard.toml", f"\ufeff{settings}")
    assert step(f"test -e ready && {WRITE}; rm .tickboard.toml")["notes"]
    step("true", check="true")
    assert step(check="true")["column"] == "done"
    assert (git(repo, "log", "-1", "--format=%s"), "ready" in files_on(repo)) == ("é A", False)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('chek = "x"', 'no setting "chek"'),
        ('check = ["x"]', "check must be one text"),
        ("check = make", "line 1"),
        ('commit_message = "{x}"', "not {x}"),
    ],
)
def test_a_bad_file_needs_a_person(repo, step, task, text, words):
    commit(repo, ".tickboard.toml", text)
    held = step(WRITE)
    assert (held["failures"], held["last_error"].startswith(".tickboard.toml on main")) == (0, True)
    assert words in held["last_error"]
