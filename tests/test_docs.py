"""Runs every example in the README and the manual.

Each page runs top to bottom in a fresh interpreter, in an empty folder with a ledger of its own.
The info string of a fenced block says what happens to it:

    python            runs; the blocks of a page share one namespace
    pycon             runs in that namespace as a doctest
    sh                runs under ``bash -e``
    sh not-run        is left out; only for ``make`` and install commands
    title="name.ext"  is written to that file, whatever its language

Other blocks are left out. ``python tests/test_docs.py PAGE`` runs one page in the current folder.
"""

import doctest
import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SETUP_COMMAND = re.compile(
    r"(make|cd|git clone|source|\.|\S*python3? -m (venv|pip|build)|(\S*|uv )pip install)( |$)|#|$"
)


def run_page(page, namespace):
    for block in MarkdownIt().parse(page.read_text(encoding="utf-8")):
        if block.type == "fence":
            run_block(block.info, block.content, page, block.map[0] + 1, namespace)


def run_block(info, code, page, line, namespace):
    language, *options = info.split() or ["text"]
    place = f"{page.name}:{line}"
    if title := re.search(r'title="([^"]+)"', info):
        Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
        Path(title[1]).write_text(code, encoding="utf-8")
    elif "not-run" in options:
        assert all(map(SETUP_COMMAND.match, code.splitlines())), (
            f"{place}: not-run is only for make and install commands"
        )
    elif language in ("python", "py"):
        # The blank lines make a traceback point at the page's own line.
        exec(compile("\n" * line + code, str(page), "exec"), namespace)
    elif language == "pycon":
        example = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
        example.globs = namespace
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        assert not runner.run(example, clear_globs=False).failed, f"{place}: the output differs"
    elif language in ("sh", "bash", "shell"):
        status = subprocess.run(["bash", "-e", "-c", code]).returncode
        assert status == 0, f"{place}: exit status {status}"


def run_in_folder(page, folder):
    (folder / "work").mkdir()
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "XDG_DATA_HOME": str(folder / "data"),
        "MPLBACKEND": "Agg",
    }
    # A file, unlike a pipe, does not wait for processes that a failing page left in the background.
    with (folder / "output").open("w+", encoding="utf-8") as output:
        status = subprocess.run(
            [sys.executable, "-P", __file__, page],
            cwd=folder / "work",
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            timeout=600,
        ).returncode
        output.seek(0)
        return status, output.read()


each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def links_of(page):
    """The file and the anchor of each link that stays in the project."""
    blocks = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    spans = [span for block in blocks for span in block.children or ()]
    links = [span.attrs.get("href") or span.attrs.get("src") for span in spans]
    parts = [unquote(link).partition("#") for link in links if link and ":" not in link]
    return [((page.parent / name).resolve() if name else page, anchor) for name, _, anchor in parts]


def anchors_of(page):
    blocks = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    headings = [text.content for tag, text in pairwise(blocks) if tag.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@each_page
def test_examples_run(page, tmp_path):
    status, output = run_in_folder(page, tmp_path)
    assert status == 0, output


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in links_of(page):
        assert file.exists()
        assert not anchor or anchor in anchors_of(file)


def test_the_contents_list_every_page():
    contents = ROOT / "docs" / "README.md"
    assert set(PAGES) - {file for file, _ in links_of(contents)} == {ROOT / "README.md", contents}


def test_the_blocks_of_a_page_share_names_and_files(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        '```csv title="in.csv"\n41\n```\n```sh\ncp in.csv out.csv\n```\n'
        "```sh not-run\nmake nothing\n```\n```python\nn = int(open('out.csv').read())\n```\n"
        "```pycon\n>>> n += 1\n>>> n\n42\n```\n```python\nprint('reached', n)\n```\n"
    )
    assert run_in_folder(page, tmp_path) == (0, "reached 42\n")


@pytest.mark.parametrize(
    "block", ["python\n1 / 0", "pycon\n>>> 1\n2", "sh\nfalse\ntrue", "sh not-run\nrandset"]
)
def test_a_broken_example_fails(block, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```{block}\n```\n")
    with pytest.raises((AssertionError, ZeroDivisionError)):
        run_page(page, {})


if __name__ == "__main__":
    # Running as the main module lets a process pool find the functions that a page defines.
    main = type(sys)("__main__")
    sys.modules["docs_runner"], sys.modules["__main__"] = sys.modules["__main__"], main
    run_page(Path(sys.argv[1]), vars(main))
