"""A browser without scripts: it keeps cookies, follows redirects and fills in forms."""

import html
import re

import httpx2

from tests.service import ADMIN_TOKEN, ok

MARKUP = """<img src=x onerror="window.injected=1"><a href='/x'>&amp;</a>%{y}"""


class Visitor:
    def __init__(self, project, url=None):
        self.project = project
        self.http = httpx2.Client(
            base_url=url or project.service.url, follow_redirects=True, timeout=60
        )

    def sign_in(self, token=ADMIN_TOKEN):
        answer = self.http.post("/sign-in", data={"token": token}, follow_redirects=False)
        assert answer.status_code == 303, answer.text
        return self

    def get(self, path, **params):
        return self.http.get(path, params={"project": self.project.id} | params)

    def read(self, path, **params):
        answer = self.get(path, **params)
        assert (answer.status_code, answer.url.path) == (200, path), words(answer)
        return words(answer)

    def post(self, path, **form):
        form.setdefault("csrf", self.csrf)
        return self.http.post(path, params={"project": self.project.id}, data=form)

    @property
    def csrf(self):
        return re.search(r'name="csrf" value="(\w+)"', self.get("/settings/tokens").text)[1]

    @property
    def is_signed_in(self):
        return self.get("/").url.path != "/sign-in"


def words(answer):
    """The text of a page's main part."""
    main = re.sub(r"(?s)^.*<main|<select.*?</select>", "<", answer.text)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def link_for(project, *scopes, **fields):
    body = {"name": "viewer", "scopes": scopes} | fields
    return ok(project.request("POST", "/sign-in-links", json=body))
