"""Finds the reference's page for a name, from the tag file that Doxygen writes."""

import re
from pathlib import Path
from xml.etree import ElementTree


class ReferenceNames:
    def __init__(self, tag_file: Path) -> None:
        self.urls: dict[str, str] = {}  # By full name, such as corobook::detail::Loop::turn.
        for compound in ElementTree.parse(tag_file).getroot():
            kind, name = compound.get("kind"), compound.findtext("name", "")
            if kind in ("class", "struct", "concept"):
                self.urls[name] = compound.findtext("filename", "").removesuffix(".html") + ".html"
            if kind not in ("class", "struct", "namespace", "file"):
                continue
            for member in compound.findall("member"):
                page = member.findtext("anchorfile", "")
                if kind == "file" and page.startswith("namespace"):
                    continue
                scope = "" if kind == "file" else f"{name}::"
                url = f"{page}#{member.findtext('anchor')}"
                self.urls.setdefault(scope + member.findtext("name", ""), url)

    def url_of(self, code: str) -> str | None:
        """Where `Loop`, `Channel<T>::send`, `co::run` or `spawn(f)` is documented, if anywhere."""
        match = re.fullmatch(r"([\w:~]+)(\(.*\))?", re.sub(r"<[^<>]*>", "", code))
        if not match or (re.fullmatch(r"[a-z]+", match[1]) and not match[2]):
            return None  # A plain word, such as `run` or `never`, is too often something else.
        name = re.sub(r"^co::", "corobook::", match[1])
        scopes = ["", "corobook::", "corobook::detail::"]
        return next(
            (self.urls[scope + name] for scope in scopes if scope + name in self.urls), None
        )
