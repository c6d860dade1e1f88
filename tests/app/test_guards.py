"""Who may ask, what they may name, and what is left afterwards."""

import json
import socket
import subprocess
import sys
import time

import psutil
import pytest
from app_driver import COMMAND, FromPage, Tab, running

from likelier.data import limits

TRIAL = b"study,ai,n1i,ci,n2i\nprivate,3,50,9,50\n"
COUNTS = {"data": "1/9", "control_counts": "2/9"}


@pytest.fixture(params=["a program", "its page"])
def client(request, server):
    return server if request.param == "a program" else FromPage(request.getfixturevalue("tab"))


def test_it_listens_only_on_loopback(server):
    connections = psutil.Process(server.process.pid).net_connections()
    assert {each.laddr.ip for each in connections if each.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize("path", ["", "main.js", "catalogue", "examples/bcg.csv"])
def test_nothing_is_served_without_the_token(server, path):
    assert server.ask(path)[0] == 200
    for wrong in ("/", server.path[:-2] + "/", server.path[:-1] + "x/"):
        status, content = server.ask(wrong + path)
        assert status == 403
        assert server.path[1:-1].encode() not in content


@pytest.mark.parametrize(
    "headers", [{"Host": "other.test"}, {"Origin": "http://other.test"}, {"Origin": None}]
)
def test_another_host_or_origin_is_refused(server, headers):
    assert server.ask("upload", TRIAL)[0] == 200
    assert server.ask("upload", TRIAL, **headers)[0] == 403


def test_a_browser_is_refused_without_the_token_or_from_another_host_or_page(window, server):
    page = window.new_page()
    assert page.goto(f"http://{server.host}/").status == 403
    # A browser sends every name under localhost to this computer, as a rebound name would be.
    assert page.goto(server.address.replace("127.0.0.1", "other.localhost")).status == 403
    page.goto("about:blank")
    page.set_content(f'<form method="post" action="{server.address}upload"><button>Go</button>')
    with page.expect_response(f"{server.address}upload") as response:
        page.get_by_role("button").click()
    assert response.value.status == 403


def test_only_its_own_files_are_served(server):
    for path in ("../server.py", "%2e%2e/server.py", "examples/../pyproject.toml"):
        assert server.ask(path)[0] == 404


def test_no_option_or_text_can_name_a_path(client, tmp_path):
    (outside := tmp_path / "private.csv").write_bytes(TRIAL)
    path, written = outside.as_posix(), (tmp_path / "written.html").as_posix()
    batch = 'format = 1\n{}\n[[analysis]]\ncommand = "compare"\ndata = "{}"\n'
    texts = [
        ("batch", batch.format("", path)),
        ("batch", batch.format(f'report = "{written}"', "1/9")),
        ("script", f'data in "{path}"'),
        ("script", f'cd "{tmp_path.as_posix()}"\ndata in "private.csv"'),
    ]
    jobs = [
        {"analysis": "meta", "values": {"data": path}},
        {"analysis": "meta", "values": {"data": f"../../{tmp_path.name}/private.csv"}},
        {"analysis": "compare", "values": COUNTS | {"prior_effect": f"from:{path}"}},
        {"analysis": "compare", "values": COUNTS | {"report": written}},
        {"do": "text", "name": path},
        {"do": "table", "name": path, "values": {}},
        {"do": "save", "analysis": "compare", "values": COUNTS, "what": "figure", "index": 0}
        | {"suffix": f"/../../../{tmp_path.name}/written.svg"},
        *(
            {"analysis": name, "values": {"file": "a.txt"}, "files": [{"name": "a.txt", "text": x}]}
            for name, x in texts
        ),
    ]
    for job in jobs:
        events = client.job(**job)
        said = events.get("problem", {}).get("text") or events["answer"]["summary"]
        assert "problem" in events or "not analysed" in said, job
        assert "fault of its own" not in said
    assert list(tmp_path.iterdir()) == [outside]
    files = [client.upload("private.csv", TRIAL)]
    assert "answer" in client.job(analysis="meta", values={"data": "private.csv"}, files=files)


@pytest.mark.parametrize("option", ["scheduler", "workers", "executor", "save_analysis"])
def test_it_takes_no_scheduler_and_no_place_to_save(client, option):
    events = client.job(analysis="compare", values=COUNTS | {option: "2"})
    assert events["problem"]["text"].startswith("The app does not take")


@pytest.mark.parametrize("name", ["../a.csv", "a\\b.csv", "C:a.csv", "NUL.csv", ".env", "a.", ""])
def test_a_files_name_is_only_a_name(client, name):
    job = {"do": "text", "name": name, "files": [{"name": name, "text": "x"}]}
    status, content = client.ask("job", json.dumps(job))
    assert (status, content[:23]) == (400, b"A file cannot be called")


def test_a_file_past_the_readers_limit_is_refused_before_it_is_sent(server):
    status, content = server.ask("upload", b"", **{"Content-Length": limits.MAX_FILE_BYTES + 1})
    assert status == 400
    assert b"limit" in content


def test_the_page_says_that_a_file_is_past_the_limit(tab, tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    tab.open("meta")
    with tab.page.expect_file_chooser() as chooser:
        tab.page.get_by_role("button", name="Choose a file").first.click()
    chooser.value.set_files(path)
    assert "huge.csv" in tab.page.get_by_text("limit").locator("visible=true").first.inner_text()


def test_quitting_on_the_page_removes_what_was_uploaded(window, tmp_path):
    (path := tmp_path / "trial.csv").write_bytes(TRIAL)
    (temporary := tmp_path / "server").mkdir()
    with running(temporary) as server, window.new_page() as page:
        (tab := Tab(page, server)).open("meta")
        assert "odds ratio" in tab.choose_file(path)
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Quit").click()
        assert server.process.wait(60) == 0
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("ending", ["quit", "killed"])
def test_it_leaves_no_file_and_no_process(tmp_path, ending):
    with running(tmp_path) as server:
        files = [server.upload("trial.csv", TRIAL)]
        if ending == "quit":
            assert "private" in server.job("text", name="trial.csv", files=files)["text"]["text"]
        process = psutil.Process(server.process.pid)
        while len(workers := process.children(recursive=True)) < 2:
            time.sleep(0.05)
        if ending == "quit":
            server.ask("quit", b"")
            assert server.process.wait(60) == 0
    deadline = time.monotonic() + 60
    while any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_gets_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        ended = subprocess.run([*COMMAND, "--port", port], capture_output=True, text=True)
    assert ended.returncode == 2
    assert ended.stderr == (
        f"Error: Cannot use port {port}: another program is using it. "
        "Leave out --port to take a free one.\n"
    )


def test_without_a_browser_it_says_so_and_goes_on(tmp_path):
    script = (
        "import webbrowser; webbrowser.open = lambda address: False\n"
        "from likelier.interfaces.app.launch import serve; serve()"
    )
    with running(tmp_path, [sys.executable, "-c", script]) as server:
        server.process.stdout.readline()
        assert server.process.stdout.readline().startswith("No browser could be opened.")
        assert server.ask("")[0] == 200


def test_after_a_double_click_it_needs_no_terminal_and_stops_after_its_last_tab(tmp_path):
    script = (
        "import os, sys, webbrowser; sys.stdout = sys.stderr = None\n"
        "webbrowser.open = lambda address: os.write(1, f'{address}\\n'.encode())\n"
        "from likelier.interfaces.app import launch; launch.UNATTENDED_SECONDS = 2; launch.main()"
    )
    with running(tmp_path, [sys.executable, "-c", script]) as server:
        server.ask("tab?id=1&open", b"")
        with pytest.raises(subprocess.TimeoutExpired):
            server.process.wait(2.5)
        server.ask("tab?id=1", b"")
        assert server.process.wait(60) == 0
