"""The web page of tile2cu explain, in a real browser if one is installed."""

import base64
import json
import re
import shutil
import subprocess
import unittest
import urllib.parse
from pathlib import Path

from tests.driver.support import DriverTest

HERE = Path(__file__).parent
BROWSER = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
NAME = "<b>&'kernels.cu"


class Page(DriverTest):
    def setUp(self):
        super().setUp()
        self.source = (HERE / "kernels.cu").read_text()
        self.write(NAME, self.source.replace("\n", "\r\n").encode() + b"// \xff\r\n")
        self.tile2cu("explain", NAME, "--no-ptxas", "--html", "page.html")
        self.page = (self.folder / "page.html").read_text()

    def test_source_text_is_no_markup(self):
        self.assertEqual(self.page.count("</script>"), 2)
        for markup in ["<img", "<!--", "<b>"]:
            self.assertNotIn(markup, self.page)

    def browse(self):
        checks = (HERE / "page_checks.js").read_text()
        path = self.write(
            "checked.html", f"{self.page}<script>onload = () => {{{checks}}}</script>"
        )
        # Its sandbox refuses to run as root, as tests in containers do.
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        flags += ["--enable-logging=stderr", "--window-size=1400,900"]
        command = [
            BROWSER,
            *flags,
            f"--user-data-dir={self.folder}/user",
            "--dump-dom",
            path.as_uri(),
        ]
        result = subprocess.run(command, capture_output=True, text=True, timeout=240)
        self.assertEqual([line for line in result.stderr.splitlines() if "CONSOLE" in line], [])
        encoded = re.search('data-seen="(.*?)"', result.stdout)[1]
        return json.loads(urllib.parse.unquote(base64.b64decode(encoded).decode()))

    @unittest.skipUnless(BROWSER, "no browser is installed")
    def test_in_a_browser(self):
        seen = self.browse()
        self.assertEqual(seen["title"], f"{NAME} - tile2cu explain")
        self.assertEqual((seen["foreign"], seen["requests"]), (0, 0))
        self.assertEqual(seen["source"], [*self.source.splitlines(), "// \ufffd"])
        self.assertEqual(len(seen["variants"]), 7)

        self.assertTrue(any("wgmma<64" in line for line in seen["marked_code"]))
        self.assertFalse(any("tma_load" in line for line in seen["marked_code"]))
        (store,) = seen["marked_source"]
        self.assertIn("(c, n).store(", store)
        self.assertEqual(sum(tip.startswith("a_tile[") for tip in seen["buffers"]), 3)
        # wgmma has rows 16 to 31 in warp 1, row 3 of each 8 in lanes 12 to 15, 2 columns a lane.
        self.assertIn("[27, 13] is element 7 of thread 46 ", seen["holder"])

        lanes = seen["lanes"]["matmul: fast, sm_90a"]
        bars = {bar["tip"]: bar for lane in lanes.values() for bar in lane}
        self.assertEqual(sum("_tile [" in name for name in lanes), 3)
        # Three stages fill at once, and the fourth load waits for the first product.
        self.assertLess(bars["fill 2"]["from"], bars["wgmma 0"]["from"])
        self.assertGreater(
            bars["fill 3"]["from"], bars["wgmma 0"]["from"] + 0.99 * bars["wgmma 0"]["width"]
        )
        self.assertIn("ready [1]", seen["lanes"]["relay: fast, sm_90a"])
