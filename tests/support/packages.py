"""Builds small packages and local repositories inside a `DebianRoot`."""

DEBS = "/srv/debs"
RPMS = "/srv/rpms"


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


def build_rpm(root, name, version, folder=RPMS, tags=""):
    """A package with one file. It needs `rpm` in the root. Gives its path."""
    spec = (
        f"Name: {name}\nVersion: {version}\nRelease: 1\nSummary: the {name} package\nLicense: MIT\n"
        f"BuildArch: noarch\nAutoReqProv: no\n{tags}\n%description\nA test.\n"
        f"%install\nmkdir -p %{{buildroot}}/opt\necho {version} > %{{buildroot}}/opt/{name}\n%files\n/opt/{name}\n"
    )
    root.write("/tmp/package.spec", spec)
    root.sh(f"rpmbuild -bb --quiet -D '__os_install_post %nil' -D '_rpmdir {folder}' /tmp/package.spec")
    return f"{folder}/noarch/{name}-{version}-1.noarch.rpm"
