"""Who may ask what: the two keys, and for a server without any, which pages and host names."""

from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address
from typing import Literal

from pydantic import SecretStr
from starlette.types import Scope

from cfgdb.errors import Error
from cfgdb.settings import Settings, variable

Role = Literal["admin", "reader"]

Headers = dict[bytes, bytes]


class Access:
    def __init__(self, settings: Settings) -> None:
        keys: dict[Role, SecretStr | None] = {
            "admin": settings.api_key,
            "reader": settings.read_key,
        }
        self._digests = {
            role: _digest(key.get_secret_value().encode()) for role, key in keys.items() if key
        }
        self._hosts = {name.strip().lower() for name in settings.allowed_hosts.split(",")} - {""}

    def role(self, headers: Headers) -> Role:
        if self._digests:
            return self._role_of_key(headers.get(b"authorization", b""))
        host = headers.get(b"host", b"localhost").decode("latin-1").lower()
        self._check_host(_name(host))
        self._check_origin(headers, host)
        return "admin"

    def _role_of_key(self, authorization: bytes) -> Role:
        scheme, _, token = authorization.partition(b" ")
        if scheme.lower() != b"bearer" or not token.strip():
            raise Error(
                "unauthorized",
                "This server needs an API key: send 'Authorization: Bearer <key>', "
                "or set CFGDB_API_KEY for cfgdb's own clients.",
            )
        sent = _digest(token)
        roles = [role for role, digest in self._digests.items() if compare_digest(sent, digest)]
        if not roles:
            raise Error("unauthorized", "The API key is wrong.")
        return roles[0]

    def _check_host(self, name: str) -> None:
        """A page's owner can point its domain at this machine, and so share an origin with the
        server. Nobody outside controls an address, a name without a dot, or localhost."""
        is_local = "." not in name or name.endswith(".localhost") or name == "127.0.0.1"
        if not (is_local or name in self._hosts or _is_address(name)):
            raise Error(
                "forbidden",
                f"This server has no API key, so it does not answer to the name {name[:100]!r}. "
                f"List the name in {variable('allowed_hosts')}, or set CFGDB_API_KEY.",
            )

    def _check_origin(self, headers: Headers, host: str) -> None:
        """Only browsers send these headers, and no page can forge them."""
        if site := headers.get(b"sec-fetch-site"):
            is_ours = site in (b"same-origin", b"none")
        elif origin := headers.get(b"origin"):
            authority = origin.decode("latin-1").lower().partition("://")[2]
            is_ours = authority == host or _name(authority) in self._hosts
        else:
            is_ours = True
        if not is_ours:
            raise Error("forbidden", "A page from another origin may not use this server.")


def require_admin(scope: Scope, deed: str) -> None:
    if scope["auth"] != "admin":
        raise Error("forbidden", f"The read-only key cannot {deed}.")


def _digest(key: bytes) -> bytes:
    """Digests are of one length, so comparing them does not even tell the key's."""
    return sha256(key.strip()).digest()


def _name(authority: str) -> str:
    """The host of `host[:port]`."""
    if authority.startswith("["):
        return authority[1:].partition("]")[0]
    return authority.partition(":")[0]


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
