"""The HTML page of `diff`, in a browser."""

import json
import os
import re

from support.audit import diff, package
from support.machine import sh, tool, without_network

HOSTILE = "<img src=x><script>document.title = 'taken'</script>"

# The page's own policy admits no other script, so a frame around it does the typing.
DRIVER = """<iframe src="page.html"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, filter = page.getElementById('filter');
  const shownFor = text => {
    filter.value = text;
    filter.dispatchEvent(new Event('input'));
    return [...page.querySelectorAll('main tbody tr')].filter(row => row.offsetHeight).length;
  };
  document.querySelector('pre').textContent = JSON.stringify({
    rows: ['', 'UPGRADED', 'added <img', 'nothing'].map(shownFor),
    bars: [...page.querySelectorAll('rect')].map(bar => Math.round(bar.getBBox().width)),
    styled: frames[0].getComputedStyle(page.querySelector('.tiles')).display == 'flex',
    taken: page.images.length > 0 || page.title == 'taken',
  });
};
</script>"""


def test_the_page_draws_its_chart_filters_its_rows_and_keeps_names_as_text(project, tmp_path):
    old = [package("npm", "a", "1.0.0", size=100), package("npm", "gone", "1.0.0", size=1000)]
    new = [package("npm", "a", "2.0.0", size=2100), package("npm", HOSTILE, "1.0.0")]
    diff(project, old, new)
    project.write("page.html", project.run("diff", "a.json", "b.json", "--format", "html").stdout)
    browser = [
        *(tool("chromium"), "--headless", "--disable-gpu", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        *("--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"),
    ]
    if os.geteuid() == 0:
        browser = without_network(*browser, "--no-sandbox")
    dom = sh(
        *browser, "--dump-dom", project.write("driver.html", DRIVER).as_uri(), timeout=600
    ).stdout
    seen = json.loads(re.search("<pre>(.*?)</pre>", dom)[1])
    assert (seen["rows"], seen["styled"], seen["taken"]) == ([3, 1, 1, 0], True, False)
    grew, shrank = seen["bars"]
    assert shrank > 0 and abs(grew - 2 * shrank) <= 2
