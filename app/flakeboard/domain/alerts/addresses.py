"""Which addresses a message may be sent to. Refusals never repeat the address, which may be a secret."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from flakeboard.domain.errors import InvalidError

LONGEST_URL = 2000
PRIVATE = (
    "Its address is private. To send there, set FLAKEBOARD_ALLOW_PRIVATE_DESTINATIONS=true on the server."
)

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some Python versions call these global: protocol assignments, tunnels, and Azure's host endpoint.
_ALSO_PRIVATE = tuple(
    map(
        ip_network,
        ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16", "3fff::/20"),
    )
)


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:  # how a host with only IPv6 reaches IPv4
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in n for n in _ALSO_PRIVATE)


def check_url(url: str, *, allow_private: bool) -> None:
    """The checks that need no DNS look-up. Each delivery checks the resolved address too."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not parts.hostname or len(url) > LONGEST_URL or not re.fullmatch(r"[!-\[\]-~]+", url):
        raise InvalidError("That is not a web address. Paste the whole of one that begins with https://.")
    if "@" in parts.netloc:
        raise InvalidError("The address must hold no user name or password. Verify the signature instead.")
    if allow_private:
        return
    if _is_plainly_private(parts.hostname.rstrip(".")):
        raise InvalidError(PRIVATE)
    if parts.scheme != "https":
        raise InvalidError(
            "The address must begin with https://, or anyone on the way could read the alerts."
        )


def _is_plainly_private(host: str) -> bool:
    try:
        return not is_public(ip_address(host))
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
