"""A real JupyterLab on a free local port, driven through Chromium."""

import contextlib
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

# Generous: the first query may have to compile the kernels on a busy machine.
PATIENCE_SECONDS = 120
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false"},
    "@jupyterlab/completer-extension:manager": {"providerTimeout": PATIENCE_SECONDS * 1000},
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
}


@contextlib.contextmanager
def serve(folder, command=(sys.executable, "-m", "workbench.cli")):
    """Run `workbench lab` in a folder, apart from the user's own settings. Gives its address."""
    state = folder / ".jupyter"
    for key, values in SETTINGS.items():
        path = state / "lab/user-settings" / f"{key.replace(':', '/')}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    names = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    token = secrets.token_hex()
    environment = os.environ | dict.fromkeys(names, str(state)) | {"JUPYTER_TOKEN": token}
    arguments = [
        *("--no-browser", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    log = state / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, "lab", *arguments], cwd=folder, env=environment, stderr=output
        )
    try:
        yield _address(state, server, log), token
    finally:
        server.terminate()
        server.wait()


def _address(state, server, log):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        for path in state.glob("jpserver-*.json"):
            with contextlib.suppress(ValueError):  # half written
                return json.loads(path.read_text())["url"]
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")


class Lab:
    def __init__(self, page, folder, address):
        self.page = page
        self.folder = folder
        self.address = address
        self.outside_requests = []
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.route(lambda url: not url.startswith((address, "blob:", "data:")), self._refuse)

    def _refuse(self, route):
        self.outside_requests.append(route.request.url)
        route.abort()

    def command(self, name, **arguments):
        script = "async ([name, args]) => void (await jupyterapp.commands.execute(name, args))"
        self.page.evaluate(script, [name, arguments])

    def notebook(self, script):
        """Evaluate JavaScript in which `panel` is the current notebook."""
        return self.page.evaluate(f"async () => {{ {_PANEL}; return {script}; }}")

    def create(self, name):
        kernel = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(
            nbformat.v4.new_notebook(metadata={"kernelspec": kernel}), self.folder / name
        )
        self.open(name)

    def open(self, name):
        self.command("docmanager:open", path=name)
        self.page.wait_for_function(
            f"name => {{ {_PANEL}; return panel?.context?.path === name"
            " && panel.sessionContext.session?.kernel?.status === 'idle'; }",
            arg=name,
        )

    def add(self, source):
        """Add a cell at the end, and make it the active one."""
        at = self.notebook("panel.model.cells.length")
        cell = {"cell_type": "code", "source": source, "metadata": {"trusted": True}}
        self.notebook(f"void panel.model.sharedModel.addCell({json.dumps(cell)})")
        self.notebook(f"panel.content.activeCellIndex = {at}")
        return self.cells.nth(at)

    @property
    def cells(self):
        return self.page.locator(f"#{self.notebook('panel.id')} .jp-Cell")

    def start(self, source):
        cell = self.add(source)
        self.page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")
        return cell

    def run(self, source):
        cell = self.start(source)
        self.finish(cell)
        return cell

    def finish(self, cell):
        expect(cell.locator(".jp-InputPrompt")).to_contain_text(re.compile(r"\d"))

    def save(self, name):
        self.notebook("panel.context.save()")
        return nbformat.read(self.folder / name, as_version=4)


_PANEL = "const panel = window.jupyterapp?.shell.currentWidget"


@contextlib.contextmanager
def open_lab(folder: Path, **page_options):
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with serve(folder) as (address, token), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1300, "height": 900}, **page_options)
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        lab = Lab(page, folder, address)
        page.goto(f"{address}lab?token={token}")
        page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        yield lab
