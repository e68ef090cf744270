"""Owners and modes, by name or number."""

from __future__ import annotations

from typing import Any, NamedTuple

from natron.errors import Missing

Account = str | int | None


def find_uid(user: str | int) -> int | None:
    """A user's id. A number that is nobody's name stands for itself."""
    import pwd

    try:
        return user if isinstance(user, int) else pwd.getpwnam(user).pw_uid
    except KeyError:
        return int(user) if str(user).isdecimal() else None


def find_gid(group: str | int) -> int | None:
    import grp

    try:
        return group if isinstance(group, int) else grp.getgrnam(group).gr_gid
    except KeyError:
        return int(group) if str(group).isdecimal() else None


def user_name(uid: int) -> str | int:
    """A user's name, or the id itself if it has none."""
    import pwd

    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return uid


def group_name(gid: int) -> str | int:
    import grp

    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return gid


def octal(mode: int) -> str:
    return f"{mode:04o}"


class Access(NamedTuple):
    """A wanted owner and mode. None leaves that part as it is."""

    user: Account = None
    group: Account = None
    mode: int | None = None

    def ids(self) -> tuple[int, int]:
        """The arguments for chown, with -1 for a part that is left alone."""
        uid = -1 if self.user in (None, "") else find_uid(self.user)
        gid = -1 if self.group in (None, "") else find_gid(self.group)
        if uid is None:
            raise Missing(f"User {self.user} is not available")
        if gid is None:
            raise Missing(f"Group {self.group} is not available")
        return uid, gid

    def drift(self, uid: int, gid: int, mode: int) -> dict[str, Any]:
        """The parts that differ from what a file has, as Salt reports them."""
        changes: dict[str, Any] = {}
        if self.user not in (None, "") and find_uid(self.user) != uid:
            changes["user"] = self.user
        if self.group not in (None, "") and find_gid(self.group) != gid:
            changes["group"] = self.group
        if self.mode is not None and self.mode != mode:
            changes["mode"] = octal(self.mode)
        return changes

    def with_login_group(self) -> Access:
        """With a user but no group, the user's own group."""
        import pwd

        if self.user in (None, "") or self.group not in (None, "") or (uid := find_uid(self.user)) is None:
            return self
        try:
            return self._replace(group=group_name(pwd.getpwuid(uid).pw_gid))
        except KeyError:
            return self

    def for_parents(self, mode: int | None = None) -> Access:
        """The access of folders made to hold a file: `mode`, or the file's with search added where it grants any."""
        if mode is None and self.mode is not None:
            mode = self.mode & 0o777 | sum(1 << shift for shift in (0, 3, 6) if self.mode >> shift & 7)
        return Access(self.user, self.group, mode)


UNCHANGED = Access()
