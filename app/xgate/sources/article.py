"""An X Article as Markdown. X keeps the body as Draft.js blocks, with entities laid over them.

The author's own characters are never escaped or changed: markup is only added around them.
"""

import re
from collections import defaultdict
from itertools import accumulate

from msgspec.structs import replace

from xgate.model.faults import SourceChanged
from xgate.model.post import Article, Post
from xgate.model.reference import post_url
from xgate.sources import reading as read
from xgate.sources.reading import Json, as_count, as_id, as_objects, as_text, as_url, at

_LEVELS = ("one", "two", "three", "four", "five", "six")
_HEADINGS = {f"header-{name}": "#" * level for level, name in enumerate(_LEVELS, 1)}
_LISTS = ("unordered-list-item", "ordered-list-item")
_STYLES = {"bold": "**", "italic": "*", "strikethrough": "~~", "code": "`"}
_DEEPEST_LIST = 8
_BRACKETS_IN_URL = str.maketrans({"(": "%28", ")": "%29"})


def with_article(post: Post, article: object) -> Post:
    """`post` with the Article that it carries as its text, marked `truncated` if any is missing."""
    if not isinstance(article, dict):
        return replace(post, truncated=True) if article else post
    title = as_text(article.get("title"))
    body = _Body(article)
    markdown = body.markdown()
    parts = [title and f"# {title}", markdown or as_text(article.get("preview_text"))]
    own_words = not read.may_hide_article(post.text)
    if own_words or not any(parts):
        parts.insert(0, post.text)
    links = [*post.links, *body.links] if own_words or not markdown else body.links
    cover = at(article, "cover_media", "media_info", "original_img_url")
    return replace(
        post,
        text="\n\n".join(filter(None, parts)),
        truncated=not markdown or body.incomplete,
        links=read.distinct(links),
        article=Article(title=title, cover_url=as_url(cover)),
    )


class _Body:
    """One rendering of an Article's blocks, and what it found on the way."""

    def __init__(self, article: Json) -> None:
        self.links: list[str] = []
        self.incomplete = False
        self._room = read.LONGEST_TEXT
        self._blocks = read.as_list(at(article, "content", "blocks"))
        entities = at(article, "content", "entityMap")
        # Draft.js writes an object. X writes a list of pairs, which is not in key order.
        self._entities: Json = (
            entities
            if isinstance(entities, dict)
            else {str(pair.get("key")): pair.get("value") for pair in as_objects(entities)}
        )
        self._media = {
            str(item.get("media_id")): item.get("media_info")
            for item in as_objects(article.get("media_entities"))
        }

    def markdown(self) -> str:
        pieces: list[str] = []
        numbers: list[int] = []  # the last number at each depth of the list we are in
        previous = None
        for block in self._blocks:
            if not isinstance(block, dict) or not isinstance(block.get("text"), str):
                self.incomplete = True
                continue
            kind = as_text(block.get("type")) or "unstyled"
            text = self._inline(block, styled=kind != "code-block")
            if not text.strip():
                continue
            if kind in _LISTS:
                depth = min(as_count(block.get("depth")) or 0, _DEEPEST_LIST)
                numbers = (numbers + [0] * (depth + 1))[: depth + 1]
                numbers[depth] = numbers[depth] + 1 if kind == "ordered-list-item" else 0
                marker = "    " * depth + (f"{numbers[depth]}. " if numbers[depth] else "- ")
                text = marker + text.replace("\n", "\n" + " " * len(marker))
            else:
                numbers = []
                text = _shaped(kind, text)
            pieces += ["\n" if kind in _LISTS and previous in _LISTS else "\n\n", text]
            previous = kind
        return "".join(pieces[1:])

    def _inline(self, block: Json, styled: bool) -> str:
        """The block's text with its links and styles, then whatever it embeds."""
        text: str = block["text"]
        entities = as_objects(block.get("entityRanges"))
        styles = as_objects(block.get("inlineStyleRanges")) if styled else []
        spans = _spans(text, entities + styles)
        marks: list[tuple[int, int, str, str]] = []
        embeds: list[str] = []
        for entity_range, span in zip(entities, spans, strict=False):
            entity = self._entities.get(str(entity_range.get("key")))
            url = as_url(at(entity, "data", "url")) if at(entity, "type") == "LINK" else None
            if url:
                self.links.append(self._counted(url))
            if url and span:
                marks.append((*span, "[", f"]({url.translate(_BRACKETS_IN_URL)})"))
            elif at(entity, "type") != "TWEMOJI" or not text.strip():  # else it is in the text
                embeds.append(url or self._counted(self._embed(entity)))
        for style, span in zip(styles, spans[len(entities) :], strict=True):
            if span and (mark := _STYLES.get(str(style.get("style")).lower())):
                marks.append((*span, mark, mark))
        if block.get("type") == "atomic" and not entities and not text.strip():
            embeds.append(self._missing("embedded item"))
        return "\n\n".join(part for part in (_marked(text, marks), *embeds) if part.strip())

    def _embed(self, entity: object) -> str:
        kind, data = at(entity, "type"), at(entity, "data")
        if kind == "DIVIDER":
            return "---"
        if kind == "TWEET" and (post_id := as_id(at(data, "tweetId"))):
            self.links.append(post_url(post_id, None))
            return f"[Embedded post]({self.links[-1]})"
        if kind == "MEDIA":
            files = [self._file(item) for item in as_objects(at(data, "mediaItems"))]
            caption = as_text(at(data, "caption"))
            return "\n\n".join(filter(None, [*(files or [self._missing("media")]), caption]))
        # Code and tables come as MARKDOWN. An unknown kind gives whatever can be read of it.
        found = (as_text(at(data, key)) for key in ("markdown", "text", "caption", "url"))
        return "\n\n".join(filter(None, found)).strip("\n") or self._missing("embedded item")

    def _file(self, item: Json) -> str:
        info = self._media.get(str(item.get("mediaId")))
        alt = as_text(at(info, "alt_text")) or as_text(at(info, "ext_alt_text"))
        if video := read.best_mp4(at(info, "variants") or at(info, "video_info", "variants")):
            label = "GIF" if at(info, "__typename") == "ApiGif" else "Video"
            return self._counted(f"[{label}: {alt}]({video})" if alt else f"[{label}]({video})")
        still = at(info, "preview_image") or info
        if image := as_url(at(still, "original_img_url") or at(still, "media_url_https")):
            return self._counted(f"![{alt or 'Image'}]({image})")
        return self._missing("media")

    def _missing(self, what: str) -> str:
        self.incomplete = True
        return f"[{what} not available]"

    def _counted(self, text: str) -> str:
        """Many ranges can name one large entity, so what entities add is bounded."""
        self._room -= len(text)
        if self._room < 0:
            raise SourceChanged("its Article is too long to be real")
        return text


def _shaped(kind: str, text: str) -> str:
    if kind in _HEADINGS:
        return f"{_HEADINGS[kind]} {text}"
    if kind == "blockquote":
        return "> " + text.replace("\n", "\n> ")
    if kind == "code-block":
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}\n{text}\n{fence}"
    return text


def _spans(text: str, ranges: list[Json]) -> list[tuple[int, int] | None]:
    """Each range as a slice of `text`, or None where it covers nothing.

    Draft.js counts code points, but JavaScript that rewrites its output counts UTF-16 units. The
    two differ only after an emoji or the like; there, take the one that cuts fewer words in half.
    """
    starts = [as_count(item.get("offset")) or 0 for item in ranges]
    edges = [
        edge
        for start, item in zip(starts, ranges, strict=True)
        for edge in (start, start + (as_count(item.get("length")) or 0))
    ]
    if edges and text and max(text) > "\uffff":
        units = accumulate((2 if c > "\uffff" else 1 for c in text), initial=0)
        points = {unit: point for point, unit in enumerate(units)}
        if all(edge in points for edge in edges):
            converted = [points[edge] for edge in edges]
            edges = min(edges, converted, key=lambda reading: _misfits(text, reading))
    pairs = zip(edges[::2], (min(end, len(text)) for end in edges[1::2]), strict=True)
    return [(start, end) if start < end else None for start, end in pairs]


def _misfits(text: str, edges: list[int]) -> int:
    """How many edges lie past the end or inside a word."""
    return sum(
        edge > len(text) or (0 < edge < len(text) and text[edge - 1 : edge + 1].isalnum())
        for edge in edges
    )


def _marked(text: str, marks: list[tuple[int, int, str, str]]) -> str:
    """`text` with each (start, end, opener, closer) written in, the longer around the shorter."""
    if not marks:
        return text
    # Markdown ignores emphasis that starts or ends with a space, so edges move in to the words.
    after_space, before_space = {}, {}
    for gap in re.finditer(r"\s+", text):
        for index in range(*gap.span()):
            after_space[index], before_space[index + 1] = gap.end(), gap.start()
    openers: defaultdict[int, list[str]] = defaultdict(list)
    closers: defaultdict[int, list[str]] = defaultdict(list)
    for start, end, opener, closer in sorted(marks, key=lambda mark: (mark[0], -mark[1])):
        inner = after_space.get(start, start), before_space.get(end, end)
        if inner[0] < inner[1]:
            start, end = inner
        elif opener == closer:
            continue
        openers[start].append(opener)
        closers[end].append(closer)
    pieces, done = [], 0
    for index in sorted({*openers, *closers}):
        pieces += [text[done:index], *reversed(closers[index]), *openers[index]]
        done = index
    return "".join(pieces) + text[done:]
