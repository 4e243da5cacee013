"""Web pages: templates in which every value is text, served so that nothing else can load."""

import secrets
from functools import cached_property
from typing import TYPE_CHECKING

from starlette.responses import HTMLResponse

from xgate.model.faults import Fault
from xgate.transports.replies import fault_headers

if TYPE_CHECKING:
    from jinja2 import Environment

# There is no form-action: browsers apply it to the redirect that follows consent, too.
POLICY = (
    "default-src 'none'; style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}'; img-src data:; "
    "base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Cache-Control": "no-store",
    # Under no-referrer a browser posts our own forms with `Origin: null`, which the guard refuses.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Pages:
    """Renders the files in templates/, each of which extends base.html."""

    def render(self, template: str, /, status: int = 200, **values: object) -> HTMLResponse:
        nonce = secrets.token_urlsafe(16)
        html = self._templates.get_template(template).render(values, nonce=nonce)
        policy = {"Content-Security-Policy": POLICY.format(nonce=nonce)}
        return HTMLResponse(html, status, HEADERS | policy)

    def message(self, status: int, title: str, text: str) -> HTMLResponse:
        """A plain page that says what happened."""
        return self.render("message.html", status, title=title, text=text)

    def fault(self, title: str, fault: Fault) -> HTMLResponse:
        page = self.message(fault.status, title, fault.message)
        page.raw_headers += fault_headers(fault)
        return page

    @cached_property
    def _templates(self) -> "Environment":
        import jinja2

        return jinja2.Environment(
            loader=jinja2.PackageLoader("xgate.transports"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
