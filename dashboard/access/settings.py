"""What the environment says about access, and the addresses that this allows."""

import os
import unicodedata
from dataclasses import dataclass, field
from ipaddress import ip_address

from core.errors import InputError


def is_loopback(host: str) -> bool:
    """No name is looked up: one that points here now can point elsewhere the next moment."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def as_password(text: str) -> bytes:
    """Keyboards compose an ü in different ways, and a pasted password brings spaces along."""
    return unicodedata.normalize("NFKC", text).strip().encode(errors="surrogateescape")


def stated_password() -> bytes:
    return as_password(os.environ.get("VOLTLEAF_PASSWORD", ""))


@dataclass(frozen=True)
class Access:
    """An empty `password` is none. `proxies` stand in front, and their headers are believed."""

    password: bytes = field(repr=False)
    proxies: int

    @classmethod
    def from_environment(cls) -> "Access":
        proxies = os.environ.get("VOLTLEAF_PROXIES", "").strip() or "0"
        if not proxies.isdecimal():
            raise InputError(
                f"VOLTLEAF_PROXIES is {proxies!r}. Give the number of proxies in front of "
                "Voltleaf, such as 1."
            )
        access = cls(stated_password(), int(proxies))
        if access.proxies and not access.password:
            raise InputError(
                "VOLTLEAF_PROXIES is set, and a proxy opens Voltleaf to other machines. "
                "Set VOLTLEAF_PASSWORD as well."
            )
        return access

    def check_address(self, host: str) -> None:
        if not (self.password or is_loopback(host)):
            raise InputError(
                f"Without a password, Voltleaf will not listen on {host!r}. Set VOLTLEAF_PASSWORD "
                "to serve other machines, or use 127.0.0.1."
            )
