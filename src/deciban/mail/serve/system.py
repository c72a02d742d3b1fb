"""What a daemon asks of the operating system."""

import grp
import os
import pwd
import resource
import socket
from contextlib import suppress

from deciban.errors import DecibanError

from .settings import Settings

_UNCHANGED = -1


def socket_owner(settings: Settings) -> tuple[int, int]:
    user, group = _identity(settings)
    return user, _group(settings.socket_group) if settings.socket_group else group


def drop_root(settings: Settings) -> None:
    user, group = _identity(settings)
    if user in (_UNCHANGED, os.geteuid()) and group in (_UNCHANGED, os.getegid()):
        return
    if os.geteuid() != 0:
        raise DecibanError("Only root can change to the --user or --group given.")
    os.setgid(group)
    if settings.user:
        account = _account(settings.user)
        os.initgroups(account.pw_name, group)
        os.setuid(user)
        # The default state and caches are the new user's.
        os.environ.update(HOME=account.pw_dir, USER=account.pw_name, LOGNAME=account.pw_name)
        for name in "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME":
            os.environ.pop(name, None)


def allow_open_files(wanted: int) -> int:
    """Raise the limit on open files towards `wanted`, and return what it then is."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        except (ValueError, OSError):
            return soft
    return wanted


def tell_systemd(state: str) -> None:
    if path := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(state.encode(), "\0" + path[1:] if path[0] == "@" else path)


def _identity(settings: Settings) -> tuple[int, int]:
    user = group = _UNCHANGED
    if settings.user:
        account = _account(settings.user)
        user, group = account.pw_uid, account.pw_gid
    return user, _group(settings.group) if settings.group else group


def _account(name: str) -> pwd.struct_passwd:
    try:
        return pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name)
    except KeyError:
        raise DecibanError(f"This machine has no user {name}.") from None


def _group(name: str) -> int:
    try:
        return int(name) if name.isdecimal() else grp.getgrnam(name).gr_gid
    except KeyError:
        raise DecibanError(f"This machine has no group {name}.") from None
