"""Builds small packages and local repositories inside a `DebianRoot`."""

DEBS = "/srv/debs"
RPMS = "/var/local/rpms"


def build_deb(root, name, version, folder=DEBS, fields="", postinst=""):
    """A package with one data file and one config file. Gives its path."""
    tree, deb = f"/tmp/build/{name}-{version.replace(':', '_')}", f"{folder}/{name}_{version.replace(':', '_')}.deb"
    control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: Tests <tests@example.org>\n"
    root.write(f"{tree}/DEBIAN/control", f"{control}{fields}Description: the {name} package\n")
    root.write(f"{tree}/DEBIAN/conffiles", f"/etc/{name}.conf\n")
    root.write(f"{tree}/etc/{name}.conf", f"shipped with {version}\n")
    root.write(f"{tree}/usr/share/{name}/version", f"{version}\n")
    if postinst:
        root.write(f"{tree}/DEBIAN/postinst", f"#!/bin/sh\n{postinst}\n", 0o755)
    root.sh(f"mkdir -p {folder}; dpkg-deb -Znone --build {tree} {deb}")
    return deb


def index_debs(root, folder=DEBS, suite="local"):
    """Make a flat apt repository of a folder."""
    root.sh(f"""
        cd {folder}
        apt-ftparchive packages . > Packages
        apt-ftparchive -o APT::FTPArchive::Release::Suite={suite} release . > /tmp/Release
        mv /tmp/Release .
    """)


def build_rpms(root, builds, requires):
    """For each name and version, a package that holds `/opt/NAME`. It needs `rpm` in the root."""
    for name, version in builds:
        needs = f"Requires: {requires[name]}\n" if name in requires else ""
        spec = (
            f"Name: {name}\nVersion: {version}\nRelease: 1\nSummary: the {name} package\nLicense: MIT\n"
            f"BuildArch: noarch\nAutoReqProv: no\n{needs}%description\nA test.\n"
            f"%install\nmkdir -p %{{buildroot}}/opt\necho {version} > %{{buildroot}}/opt/{name}\n%files\n/opt/{name}\n"
        )
        root.write(f"/tmp/specs/{name}-{version}.spec", spec)
    root.sh(f"rpmbuild -bb --quiet -D '__os_install_post %nil' -D '_rpmdir {RPMS}' /tmp/specs/*.spec")


def build_pacman_package(root, name, version):
    """A package in `/srv/pacman` that holds `/opt/NAME`, and its entry for a repository's index in `/tmp/db`."""
    full = f"{name}-{version}-1"
    root.write(f"/tmp/{full}/.PKGINFO", f"pkgname = {name}\npkgver = {version}-1\narch = any\n")
    root.write(f"/tmp/{full}/opt/{name}", f"{version}\n")
    root.sh(f"mkdir -p /srv/pacman; tar -cf /srv/pacman/{full}-any.pkg.tar -C /tmp/{full} .PKGINFO opt")
    fields = {"FILENAME": f"{full}-any.pkg.tar", "NAME": name, "VERSION": f"{version}-1", "ARCH": "any"}
    root.write(f"/tmp/db/{full}/desc", "".join(f"%{key}%\n{value}\n\n" for key, value in fields.items()))
