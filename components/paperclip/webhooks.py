"""The paths at which outside services call Paperclip, which cannot pass a sign-on page."""

from typing import Annotated, Self

from pydantic import model_validator

from ..core.problems import InvalidSetting, SettingsError, raise_if_any
from ..core.scalars import TextPattern
from ..core.settings import Settings
from ..route import Bypass, RouteSettings, why_no_sign_on
from ..site import Site
from ..site.routing import Middleware

PluginId = Annotated[
    str, TextPattern(r"[a-z0-9][-._a-z0-9]*", "a plugin's id, such as acme.github", longest=253)
]

# One path segment. It has no percent sign and starts with no dot, so no server reads it as more.
_SEGMENT = "[-_0-9A-Za-z][-._0-9A-Za-z]*"


class PublicWebhooks(Settings):
    """The webhooks that callers may reach without passing the route's sign-on middleware."""

    routines: bool = True
    """Opens `POST /api/routine-triggers/public/ID/fire`. Paperclip checks each trigger's signature,
    unless the trigger is set to have none."""
    chat: bool = True
    """Opens `POST /api/chat-webhooks/ID/PROVIDER`, for chat and email. Paperclip checks the
    provider's signature."""
    plugins: tuple[PluginId, ...] = ()
    """Opens `POST /api/plugins/ID/webhooks/KEY` for these plugins, each by the id in its URL.
    Paperclip checks nothing here, so list only plugins that check their callers."""
    also_skip: tuple[Middleware, ...] = ()
    """More of the route's middlewares that webhooks skip, such as an allow-list of your own
    networks. The others still apply."""

    def bypass(self, owner: str, route: RouteSettings | None, site: Site) -> Bypass:
        """Returns the requests that skip the sign-on. Raises `SettingsError` if the route of the
        application named `owner` cannot let them."""
        place = (owner, "publicWebhooks")
        if cause := why_no_sign_on(route, site):
            raise SettingsError([InvalidSetting(place, cause)])
        traefik = route and route.routing(site).traefik
        listed = traefik.middlewares if traefik else ()
        raise_if_any(
            InvalidSetting((*place, "alsoSkip", index), f"expected one of {', '.join(listed)}")
            for index, middleware in enumerate(self.also_skip)
            if middleware not in listed
        )
        paths = [
            *[f"/api/routine-triggers/public/{_SEGMENT}/fire"] * self.routines,
            *[f"/api/chat-webhooks/{_SEGMENT}/{_SEGMENT}"] * self.chat,
            *(f"/api/plugins/{it.replace('.', '[.]')}/webhooks/{_SEGMENT}" for it in self.plugins),
        ]
        return Bypass(tuple(paths), self.also_skip)

    @model_validator(mode="after")
    def _opens_something(self) -> Self:
        if not (self.routines or self.chat or self.plugins):
            raise ValueError("opens no path: turn on routines, chat or plugins, or remove the key")
        return self
