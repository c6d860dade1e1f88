"""Starting and stopping the app."""

import asyncio
import errno
import secrets
import socket
import threading
import time
import webbrowser
from contextlib import suppress

import click
import uvicorn

from likelier.core.errors import OptionError
from likelier.core.spelling import mention
from likelier.interfaces.app.server import LOOPBACK, Site

UNATTENDED_SECONDS = 300  # long enough to reopen a tab that was closed by mistake


def serve(port: int = 0, *, browser: bool = True, unattended: float = float("inf")) -> None:
    """Until Ctrl-C, or Quit in the page, or until no tab has been open for `unattended` seconds."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = (
            "another program is using it" if error.errno == errno.EADDRINUSE else error.strerror
        )
        raise OptionError(
            f"Cannot use port {port}: {reason}. Leave out {mention('port')} to take a free one."
        ) from None
    site = Site(listener.getsockname()[1], secrets.token_urlsafe(24))
    click.echo(site.address)
    click.echo("likelier is at that address, on this computer only. To stop it, press Ctrl-C.")
    if browser:  # A browser that lives in the terminal does not return until it is closed.
        threading.Thread(target=_open_browser, args=[site.address], daemon=True).start()
    with listener, suppress(KeyboardInterrupt):
        asyncio.run(_Server(site, unattended).serve([listener]))


def main() -> None:
    """For a double click. With no terminal to stop it from, it stops after its last tab."""
    serve(unattended=UNATTENDED_SECONDS)


def _open_browser(address: str) -> None:
    if not webbrowser.open(address):
        click.echo("No browser could be opened. Copy the address above into one.")


class _Server(uvicorn.Server):
    def __init__(self, site: Site, unattended: float) -> None:
        self.site, self.unattended, self.last_attended = site, unattended, 0.0
        # Its usual log would print the token, and fails where there is no terminal.
        super().__init__(
            uvicorn.Config(site, log_config=None, lifespan="off", ws="none", proxy_headers=False)
        )

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self.site.pool.start()
        await super().startup(sockets)
        self.last_attended = time.monotonic()

    async def on_tick(self, counter: int) -> bool:
        if self.site.tabs:
            self.last_attended = time.monotonic()
        is_deserted = time.monotonic() - self.last_attended > self.unattended
        return await super().on_tick(counter) or is_deserted or self.site.has_quit

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self.site.pool.close()  # first, or it would wait for the longest analysis
        await super().shutdown(sockets)
