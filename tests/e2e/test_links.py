"""Whatever points into the manual arrives there."""

import re
from pathlib import Path

from tests.cluster.paths import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [*REPOSITORY.glob("*.md"), *DOCS.rglob("*.md")]


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link within the checkout."""
    found = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page: Path) -> set[str]:
    """As GitHub derives them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def leads_somewhere(file: Path, anchor: str) -> bool:
    return file.exists() and (not anchor or anchor in anchors(file))


def test_every_link_has_its_file_and_its_heading() -> None:
    broken = [(page, *link) for page in PAGES for link in links(page) if not leads_somewhere(*link)]
    assert not broken


def test_the_contents_list_every_page() -> None:
    contents = DOCS / "README.md"
    assert set(DOCS.rglob("*.md")) - {file for file, _ in links(contents)} == {contents}


def test_the_pages_that_code_and_manifests_name_exist() -> None:
    tops = (it for it in REPOSITORY.iterdir() if it.name != "build" and it.name[0] != ".")
    files = [file for top in tops for file in (top, *top.rglob("*")) if file.is_file()]
    mentions = [
        (file, REPOSITORY / path, anchor)
        for file in files
        if file.suffix != ".pyc"
        for path, anchor in re.findall(
            r"(?<![\w/])(docs/[\w/-]+\.md)#?([\w-]*)", file.read_text(errors="replace")
        )
    ]
    assert mentions
    assert not [each for each in mentions if not leads_somewhere(*each[1:])]
