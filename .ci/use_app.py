"""Start the app of the Python that runs this, and open a demo: ``use_app.py FOLDER DEMO [--run]``.

With ``--run``, go on to the report. It needs no browser, and nothing that a plain install lacks.
"""

import re
import subprocess
import sys
import time
import urllib.request
from urllib.parse import urljoin

PATIENCE = 600

folder, demo, *run = sys.argv[1:]
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
words = [sys.executable, "-m", "cohortsift", "app", "--no-browser", "--folder", folder]
with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as app:
    try:
        link = next(line.strip() for line in app.stdout if "http://" in line)
        assets = set(re.findall(r'"([^"]*/static/[^"]*)"', fetch(link).read().decode()))
        assert len(assets) == 3 and all(fetch(urljoin(link, each)).read() for each in assets)
        files = fetch(f"{link}demos/{demo}", b"").url
        assert files.endswith("/files")
        if run:
            step, deadline = urljoin(files, "run"), time.monotonic() + PATIENCE
            page = fetch(step, b"").read().decode()
            while "<h1>Running</h1>" in page and time.monotonic() < deadline:
                time.sleep(1)
                page = fetch(step).read().decode()
            assert (frame := re.search(r'<iframe[^>]* src="([^"]*)"', page)), page
            assert "What to distrust" in fetch(urljoin(link, frame[1])).read().decode()
            print(f"The app ran the {demo} demo, and showed its report.")
    finally:
        app.terminate()
