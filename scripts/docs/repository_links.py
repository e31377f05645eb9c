"""An mdbook preprocessor. Each file outside docs/ that the manual links to becomes a page, so the site stands alone."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

DOCS = Path("docs")
# Code is matched too, so that what looks like a link in it is left alone.
CODE_OR_LINK = re.compile(r"^ *```.*?^ *```|`[^`\n]*`|\]\((?P<target>[^)#:\s]+)(?P<anchor>#[^)\s]*)?\)", re.M | re.S)

Item = dict[str, Any]


def page_of(file: Path) -> Path:
    """Where a file of the repository stands in the book."""
    if file.is_relative_to(DOCS):
        return file.relative_to(DOCS)
    return Path("repository", file if file.suffix == ".md" else f"{file}.md")


def relink(text: str, file: Path, linked: list[Path]) -> str:
    """Points the links of `file` at pages of the book, and adds their targets outside docs/ to `linked`."""

    def replace(match: re.Match[str]) -> str:
        if not match["target"]:
            return match[0]
        target = Path(os.path.normpath(file.parent / match["target"]))
        if not target.exists() or target.is_absolute() or ".." in target.parts:
            sys.exit(f"{file} links to {match['target']}, which is not in the repository")
        if not target.is_relative_to(DOCS) and target not in linked:
            linked.append(target)
        return f"]({os.path.relpath(page_of(target), page_of(file).parent)}{match['anchor'] or ''})"

    return CODE_OR_LINK.sub(replace, text)


def as_markdown(file: Path, linked: list[Path]) -> str:
    if file.is_dir():
        names = sorted(child.name for child in file.iterdir() if not child.name.startswith((".", "__")))
        return f"# {file}\n\nThis folder of the repository holds:\n\n" + "".join(f"- `{name}`\n" for name in names)
    text = file.read_text(encoding="utf-8")
    if file.suffix == ".md":
        return relink(text, file, linked)
    return f"# {file}\n\n``````{file.suffix.removeprefix('.')}\n{text.rstrip()}\n``````\n"


def chapters(items: list[Item]) -> Iterator[Item]:
    for item in items:
        if "Chapter" in item:
            yield item["Chapter"]
            yield from chapters(item["Chapter"]["sub_items"])


def new_chapter(name: str, page: Path, content: str, children: list[Item]) -> Item:
    paths = {"path": str(page), "source_path": str(page)}
    return {"Chapter": {"name": name, "content": content, "sub_items": children, "parent_names": [], **paths}}


def main() -> None:
    context, book = json.load(sys.stdin)
    os.chdir(context["root"])
    linked: list[Path] = []
    for chapter in chapters(book["items"]):
        if chapter["path"]:
            chapter["content"] = relink(chapter["content"], DOCS / chapter["path"], linked)
    # `linked` grows during this loop, since these files have links of their own.
    contents = {file: as_markdown(file, linked) for file in linked}
    files = sorted(contents)
    pages = [new_chapter(str(file), page_of(file), contents[file], []) for file in files]
    title = "Files that the manual links to"
    index = f"# {title}\n\n" + "".join(f"- [`{file}`]({page_of(file)})\n" for file in files)
    book["items"].append(new_chapter(title, Path("repository.md"), index, pages))
    json.dump(book, sys.stdout)


# mdbook first asks `supports RENDERER`, and takes exit status 0 for yes.
if __name__ == "__main__" and sys.argv[1:2] != ["supports"]:
    main()
