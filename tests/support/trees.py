"""Everything about a folder that undo promises to restore."""

import os
import stat


def picture(root):
    """Each path under `root`, with its type and mode, owner, and bytes or link target."""
    found = {}
    for folder, folders, files in os.walk(root):
        for name in folders + files:
            path = os.path.join(folder, name)
            status, content = os.lstat(path), None
            if stat.S_ISLNK(status.st_mode):
                content = os.readlink(path)
            elif stat.S_ISREG(status.st_mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = stat.filemode(status.st_mode), status.st_uid, status.st_gid, content
    return found
