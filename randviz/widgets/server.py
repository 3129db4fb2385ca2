"""Serves the dashboard with Voila: on loopback, behind a token, with one kernel and no files."""

import asyncio
import html
import json
import logging
import os
import secrets
import signal
import threading
import webbrowser
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tornado.httpserver
import tornado.ioloop
import tornado.netutil
import tornado.web
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
from traitlets.config import Config
from voila.app import Voila

from randviz.errors import InputError

HOST = "127.0.0.1"
DEFAULT_PORT = 8866
_EXTENSIONS = [
    "anywidget",
    "@jupyter-widgets/jupyterlab-manager",
    "@voila-dashboards/widgets-manager8",
]
_PAGE = Path(__file__).with_name("voila")


class OneKernel(AsyncMappingKernelManager):
    """Voila starts a kernel for each page load. Sharing one lets a run outlive a reload."""

    arguments: Mapping[str, Any] = {}  # of `randviz.dashboard`
    _starting: "asyncio.Future[str] | None" = None

    async def start_kernel(self, **ignored: Any) -> str:  # type: ignore[override]
        starting = self._starting
        if starting is None or (starting.done() and starting.result() not in self):
            self._starting = starting = asyncio.ensure_future(
                super().start_kernel(
                    env=os.environ | {"RANDVIZ_DASHBOARD": json.dumps(self.arguments)},
                    # Built while the browser is still starting. History would be written to disk.
                    extra_arguments=[
                        "--IPKernelApp.exec_lines=import randviz.widgets.served",
                        "--HistoryManager.enabled=False",
                    ],
                )
            )
        return await starting


class Refusal(tornado.web.RequestHandler):
    """Stands in for Voila's login page, its file server and its shutdown on leaving the page."""

    def prepare(self) -> None:
        self.set_status(403)
        self.set_header("Content-Type", "text/plain")
        self.finish("Open the address, with its token, that `randviz dashboard` printed.\n")


class Server(Voila):  # type: ignore[misc]
    exact_port = False

    def setup_template_dirs(self) -> None:
        super().setup_template_dirs()
        self.template_paths.insert(0, str(_PAGE))

    def init_settings(self) -> dict[str, Any]:
        # Sockets in a private folder, not ports. The name is short because their paths must be.
        self.config.KernelManager.update(transport="ipc", ip=str(Path(self.connection_dir, "k")))
        settings: dict[str, Any] = super().init_settings()
        self.kernel_spec_manager.kernel_dirs = []  # leaves only this interpreter's own kernel
        self.kernel_manager.root_dir = str(Path.cwd())
        self.kernel_manager.cwd_for_path = lambda *_, **__: self.kernel_manager.root_dir
        # Without remote access, a request must name this machine: that stops DNS rebinding.
        return settings | {"allow_remote_access": False, "local_hostnames": ["localhost"]}

    def init_handlers(self) -> list[Any]:
        refused = ("/login", "/logout", "/voila/files/.*", "/voila/api/shutdown/.*")
        return [*((pattern, Refusal) for pattern in refused), *super().init_handlers()]

    def listen(self) -> None:
        url = f"http://{HOST}:{self._bind()}/?token={self.token}"
        print(f"The dashboard is at {url}\nPress Ctrl-C to stop it.", flush=True)
        self.ioloop = tornado.ioloop.IOLoop.current()
        self.ioloop.add_callback(self.kernel_manager.start_kernel, path="")
        if self.open_browser:
            self._open(url)
        loop = asyncio.get_event_loop()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, loop.stop)
        try:
            self.ioloop.start()
        finally:
            self.stop()

    def _bind(self) -> int:
        """The port that was asked for; by default the usual one, or any if that is taken."""
        for port in [self.port] if self.exact_port else [self.port, 0]:
            try:
                [listener] = tornado.netutil.bind_sockets(port, HOST)
            except OSError as error:
                reason = error.strerror
            else:
                tornado.httpserver.HTTPServer(self.app).add_socket(listener)
                return int(listener.getsockname()[1])
        Path(self.connection_dir).rmdir()
        raise InputError(f"cannot listen on port {self.port}: {reason}; choose another --port")

    def _open(self, url: str) -> None:
        """Through a private file: other users can read a browser's command line."""
        page = Path(self.connection_dir, "open.html")
        page.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(url)}">')
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()


def serve(port: int | None, browser: bool, arguments: Mapping[str, Any]) -> None:
    """Blocks until Ctrl-C."""
    config = Config()
    config.VoilaConfiguration.update(
        multi_kernel_manager_class=OneKernel,
        kernel_spec_manager_class=KernelSpecManager,
        extension_allowlist=_EXTENSIONS,
        allow_template_override="NO",
        allow_theme_override="NO",
        show_tracebacks=True,
    )
    config.NotebookNotary.db_file = ":memory:"
    OneKernel.arguments = arguments
    server = Server(
        config=config,
        config_file_paths=[],  # Voila would run a voila.py that lies in the working folder
        notebook_path=str(_PAGE / "dashboard.ipynb"),
        token=secrets.token_hex(24),
        port=DEFAULT_PORT if port is None else port,
        open_browser=browser,
        log_level=logging.ERROR,
    )
    server.exact_port = port is not None
    logging.getLogger("tornado").setLevel(logging.ERROR)
    server.initialize([])
    server.start()
