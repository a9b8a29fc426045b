"""The README and the pages under docs/, taken apart."""

import re
import shlex
from collections import Counter
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


class Piece(NamedTuple):
    page: Path
    line: int
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def _inline(page):
    """Each token within the prose, with the line that its paragraph or row starts on."""
    return [(token.map[0] + 1, child) for token in _tokens(page) for child in token.children or ()]


def blocks(*languages, pages=PAGES):
    fences = [(page, token) for page in pages for token in _tokens(page) if token.type == "fence"]
    return [Piece(page, token.map[0] + 2, token.content) for page, token in fences if token.info.strip() in languages]


def code_spans(page):
    return [Piece(page, line, token.content) for line, token in _inline(page) if token.type == "code_inline"]


def links(page):
    found = [(line, token.attrs.get("href") or token.attrs.get("src")) for line, token in _inline(page)]
    return [Piece(page, line, target) for line, target in found if target]


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = [title for opening, title in pairwise(_tokens(page)) if opening.type == "heading_open"]
    texts = ("".join(child.content for child in title.children).lower() for title in titles)
    slugs = Counter(re.sub(r"[^\w\- ]", "", text).replace(" ", "-") for text in texts)
    return {f"{slug}-{repeat}" if repeat else slug for slug, count in slugs.items() for repeat in range(count)}


def commands(script):
    """The words of each command in a shell script, without comments, redirections and leading variables."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.shlex(re.sub(r"\s\d?>>?\s*\S+", "", line), posix=True, punctuation_chars="&|;()")
        words.whitespace_split = True
        for is_operator, group in groupby(words, lambda word: bool(re.fullmatch(r"[&|;()]+", word))):
            command = list(group)
            while command and re.match(r"[A-Z_]+=|\$$", command[0]):
                del command[0]
            if command and not is_operator:
                yield command
