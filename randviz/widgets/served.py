"""Runs in the server's kernel: the one dashboard that every page load shows."""

import json
import os

from randviz.widgets.api import build

board = build(**json.loads(os.environ["RANDVIZ_DASHBOARD"]))
