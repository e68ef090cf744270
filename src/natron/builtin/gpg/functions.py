"""Keys, signatures and encryption. `use_passphrase` takes the passphrase from the pillar key `gpg_passphrase`."""

from __future__ import annotations

import re
from typing import Any, Literal, NamedTuple

from natron.builtin.gpg.keychain import WORDS, Key, Keychain, find_key, key_id, parse_keys
from natron.host.access import Access
from natron.host.lines import encode
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, Missing, Names, function
from natron.sdk.groups import DEFAULTS, argument_group

Level = Literal["expired", "unknown", "not_trusted", "marginally", "fully", "ultimately"]
Outcome = dict[str, Any]


@argument_group
class Place(NamedTuple):
    user: str | None = None
    gnupghome: str | None = None
    keyring: str | None = None


def _input(ctx: Context, text: str | bytes | None, filename: str | None) -> bytes:
    if bool(text) == bool(filename):
        raise ArgumentError("Give either the 'text' or a file")
    if text:
        return text if isinstance(text, bytes) else encode(str(text))
    if (data := ctx.files.read_bytes(str(filename))) is None:
        raise Missing(f"There is no file {filename}")
    return data


def _passphrase(ctx: Context) -> str:
    if not (passphrase := str(ctx.pillar.get("gpg_passphrase") or "")) or "\n" in passphrase:
        raise ArgumentError("'use_passphrase' needs one line under the pillar key gpg_passphrase")
    return passphrase


def _unlocked(ctx: Context, chain: Keychain, use_passphrase: bool, arguments: list[str], data: bytes = b"") -> str:
    """gpg takes the first line of its input as the passphrase, and the rest as the data."""
    line = encode(f"{_passphrase(ctx) if use_passphrase else ''}\n")
    return chain.run("--pinentry-mode=loopback", "--passphrase-fd=0", *arguments, stdin=line + data).check().stdout


def _delivered(ctx: Context, chain: Keychain, text: str, output: str | None, bare: bool, private: bool) -> Any:
    if output:
        access = Access(chain.user, mode=0o600 if private else None).with_login_group()
        ctx.files.write_atomically(output, encode(text), access)
    if bare:
        return True if output else text
    return {"res": True, "comment": f"The data has been written to {output}" if output else text}


def _the_key(chain: Keychain, keyid: str | None, fingerprint: str | None, secret: bool = False) -> Key | None:
    if bool(keyid) == bool(fingerprint):
        raise ArgumentError("Give either a 'keyid' or a 'fingerprint'")
    return find_key(chain.list_keys(secret), keyid or fingerprint or "")


def _refusal(ctx: Context, message: str) -> Outcome:
    ctx.retcode = 1
    return {"res": False, "message": message}


@function("gpg.list_keys", read_only=True)
def list_keys(ctx: Context, place: Place = DEFAULTS) -> list[Outcome]:
    """The public keys."""
    return [each.described() for each in Keychain.of(ctx, *place).list_keys()]


@function("gpg.list_secret_keys", read_only=True)
def list_secret_keys(ctx: Context, place: Place = DEFAULTS) -> list[Outcome]:
    """The keys whose secret part is here."""
    return [each.described() for each in Keychain.of(ctx, *place).list_keys(secret=True)]


@function("gpg.get_key", read_only=True)
def get_key(
    ctx: Context, keyid: str | None = None, fingerprint: str | None = None, place: Place = DEFAULTS
) -> Outcome | bool:
    """One public key, or False."""
    return key.described() if (key := _the_key(Keychain.of(ctx, *place), keyid, fingerprint)) else False


@function("gpg.get_secret_key", read_only=True)
def get_secret_key(
    ctx: Context, keyid: str | None = None, fingerprint: str | None = None, place: Place = DEFAULTS
) -> Outcome | bool:
    """One key whose secret part is here, or False."""
    return key.described() if (key := _the_key(Keychain.of(ctx, *place), keyid, fingerprint, secret=True)) else False


@function("gpg.read_key", read_only=True)
def read_key(
    ctx: Context,
    path: AbsPath | None = None,
    text: Any = None,
    fingerprint: Names | None = None,
    keyid: Names | None = None,
    user: str | None = None,
    gnupghome: str | None = None,
) -> list[Outcome]:
    """The keys in a file or a text, without importing them. `user` and `gnupghome` have no effect."""
    with Keychain.scratch(ctx) as scratch:
        keys = parse_keys(scratch.run("--with-colons", "--show-keys", stdin=_input(ctx, text, path)).check().stdout)
    wanted = [*(fingerprint or ()), *(keyid or ())]
    return [key.described() for key in keys if not wanted or any(find_key([key], each) for each in wanted)]


@function("gpg.import_key")
def import_key(
    ctx: Context,
    text: Any = None,
    filename: AbsPath | None = None,
    place: Place = DEFAULTS,
    select: Names | None = None,
) -> Outcome:
    """Import keys, or of the public ones only those that `select` names."""
    data: str | bytes = _input(ctx, text, filename)
    if select:
        with Keychain.scratch(ctx) as scratch:
            scratch.add(data, "--no-autostart")
            if not (data := scratch.export(*select)):
                return {"res": True, "message": "After filtering, no keys to import were left.", "fingerprints": []}
    found = Keychain.of(ctx, *place).prepared(ctx).add(data)
    message = "Successfully imported key(s)." if any(found.values()) else "Key(s) already exist in keychain."
    return {"res": True, "message": message, "fingerprints": list(found)}


@function("gpg.receive_keys")
def receive_keys(
    ctx: Context, keyserver: str | None = None, keys: Names | None = None, place: Place = DEFAULTS
) -> Outcome:
    """Fetch keys by their IDs, from keys.openpgp.org unless `keyserver` names another."""
    found = Keychain.of(ctx, *place).prepared(ctx).receive(keyserver, keys or [""]).items()
    return {
        "res": True,
        "message": [f"Key {key} {'added to' if is_new else 'already exists in'} keychain" for key, is_new in found],
    }


@function("gpg.export_key")
def export_key(
    ctx: Context,
    keyids: Names | None = None,
    secret: bool = False,
    user: str | None = None,
    gnupghome: str | None = None,
    use_passphrase: bool = False,
    output: AbsPath | None = None,
    bare: bool = False,
    keyring: str | None = None,
) -> Any:
    """Keys as armoured text, or with no `keyids` all of them. `bare` gives the text alone."""
    chain = Keychain.of(ctx, user, gnupghome, keyring)
    command = ["--armor", "--export-secret-keys" if secret else "--export", "--", *(keyids or ())]
    if not chain.list_keys() or not (text := _unlocked(ctx, chain, use_passphrase, command)):
        raise CommandError("There is no such key to export")
    return _delivered(ctx, chain, text, output, bare, secret)


@function("gpg.trust_key")
def trust_key(
    ctx: Context,
    keyid: str | None = None,
    fingerprint: str | None = None,
    trust_level: Level | None = None,
    place: Place = DEFAULTS,
) -> Outcome:
    """Set how far a key's owner is trusted."""
    if not trust_level:
        raise ArgumentError("gpg.trust_key needs the argument 'trust_level'")
    if not (key := _the_key(chain := Keychain.of(ctx, *place), keyid, fingerprint)):
        return _refusal(ctx, "Key not available in keychain.")
    chain.prepared(ctx).set_trust(key.fingerprint, trust_level)
    level = "Unknown" if trust_level == "unknown" else WORDS[trust_level[0]]
    return {"res": True, "message": f"Setting ownership trust to {level}.", "fingerprint": key.fingerprint}


@function("gpg.delete_key")
def delete_key(
    ctx: Context,
    keyid: str | None = None,
    fingerprint: str | None = None,
    delete_secret: bool = False,
    user: str | None = None,
    gnupghome: str | None = None,
    use_passphrase: bool = True,
    keyring: str | None = None,
) -> Outcome:
    """Delete a key. One that has a secret part needs `delete_secret`, though not `use_passphrase`."""
    if not (key := _the_key(chain := Keychain.of(ctx, user, gnupghome, keyring), keyid, fingerprint)):
        return _refusal(ctx, "Key not available in keychain.")
    if find_key(chain.list_keys(secret=True), key.fingerprint):
        if not delete_secret:
            return _refusal(ctx, "Secret key exists, delete first or pass delete_secret=True.")
        chain.run("--delete-secret-keys", key.fingerprint).check("delete the secret key")
    chain.delete(key.fingerprint)
    return {"res": True, "message": f"Public key for {key.fingerprint} deleted"}


@function("gpg.restore_key")
def restore_key(ctx: Context, keyid: str, text: str | None, trust: Level, place: Place = DEFAULTS) -> bool:
    """Put a public key back as `text` has it, or with none delete it. Undo calls this."""
    chain = Keychain.of(ctx, *place)
    if key := find_key(chain.list_keys(), keyid):
        chain.delete(key.fingerprint, *["--expert"] * bool(text))  # That leaves its secret part alone.
    for fingerprint in chain.prepared(ctx).add(text, "--import-options=import-local-sigs") if text else ():
        if trust != "unknown":
            chain.set_trust(fingerprint, trust)
    return True


@function("gpg.create_key")
def create_key(
    ctx: Context,
    key_type: str = "RSA",
    key_length: int = 3072,
    name_real: str = "Autogenerated Key",
    name_comment: str | None = None,
    name_email: str | None = None,
    subkey_type: str | None = None,
    subkey_length: int | None = None,
    expire_date: Any = None,
    use_passphrase: bool = False,
    place: Place = DEFAULTS,
) -> Outcome:
    """Make a key pair."""
    settings = {
        "Key-Type": key_type,
        "Key-Length": key_length,
        "Subkey-Type": subkey_type,
        "Subkey-Length": subkey_length,
    }
    settings |= {
        "Name-Real": name_real,
        "Name-Comment": name_comment,
        "Name-Email": name_email,
        "Expire-Date": expire_date,
    }
    lines = [f"{key}: {value}" for key, value in settings.items() if value]
    if not all(map(str.isprintable, lines)):
        raise ArgumentError("Each setting of a key must be one line")
    lines.append(f"Passphrase: {_passphrase(ctx)}" if use_passphrase else "%no-protection")
    done = Keychain.of(ctx, *place).prepared(ctx).run("--status-fd=1", "--gen-key", stdin="\n".join([*lines, ""]))
    if not (made := re.search(r"KEY_CREATED \w (\w+)", done.stdout)):
        raise CommandError(f"Cannot make the key: {done.stderr.strip()}")
    return {"res": True, "fingerprint": made[1], "message": "GPG key pair successfully generated."}


@function("gpg.sign")
def sign(
    ctx: Context,
    user: str | None = None,
    keyid: str | None = None,
    text: Any = None,
    filename: AbsPath | None = None,
    output: AbsPath | None = None,
    use_passphrase: bool = False,
    gnupghome: str | None = None,
    keyring: str | None = None,
) -> Any:
    """A text or a file with its signature around it."""
    chain, signer = Keychain.of(ctx, user, gnupghome, keyring), ["--local-user", keyid] if keyid else []
    signed = _unlocked(ctx, chain, use_passphrase, [*signer, "--clearsign"], _input(ctx, text, filename))
    return _delivered(ctx, chain, signed, output, True, False)


@function("gpg.verify", read_only=True)
def verify(
    ctx: Context,
    text: Any = None,
    user: str | None = None,
    filename: AbsPath | None = None,
    gnupghome: str | None = None,
    signature: AbsPath | None = None,
    trustmodel: str | None = None,
    signed_by_any: Names | None = None,
    signed_by_all: Names | None = None,
    keyring: str | None = None,
) -> Outcome:
    """Check a signed text or file, or a file against the detached `signature`. Signers are named by fingerprint."""
    chain, model = Keychain.of(ctx, user, gnupghome, keyring), [f"--trust-model={trustmodel}"] if trustmodel else []
    if not chain.list_keys():
        return _refusal(ctx, "The signature could not be verified: there are no keys")
    files = [signature, "-"] if signature else []
    done = chain.look(*model, "--status-fd=1", "--verify", "--", *files, stdin=_input(ctx, text, filename))
    # The signature of an expired or revoked key is valid, but not good.
    good = re.findall(r"^\[GNUPG:] GOODSIG (\w+) (.*)\n\[GNUPG:] VALIDSIG (\w+) .* (\w+)$", done.stdout, re.M)
    signers = {each for found in good for each in found[2:]}
    any_of, all_of = ({*map(key_id, keys or ())} for keys in (signed_by_any, signed_by_all))
    if not good or not (done.ok or any_of or all_of) or all_of - signers or (any_of and not any_of & signers):
        return _refusal(ctx, "The signature could not be verified.")
    level = found[1].title() if (found := re.search(r"^\[GNUPG:] TRUST_(\w+)", done.stdout, re.M)) else "Undefined"
    signer = {"key_id": good[0][0], "username": good[0][1], "trust_level": level}
    return {"res": True, **signer, "message": "The signature is verified."}


@function("gpg.encrypt")
def encrypt(
    ctx: Context,
    user: str | None = None,
    recipients: Names | None = None,
    text: Any = None,
    filename: AbsPath | None = None,
    output: AbsPath | None = None,
    sign: Any = None,
    use_passphrase: bool = False,
    always_trust: bool = False,
    gnupghome: str | None = None,
    bare: bool = False,
    keyring: str | None = None,
) -> Any:
    """Encrypt a text or a file. `sign` is True, or the key to sign it with."""
    chain = Keychain.of(ctx, user, gnupghome, keyring)
    options = [f"--recipient={each}" for each in recipients or ()] + ["--trust-model=always"] * always_trust
    options += ["--sign"] * bool(sign) + [f"--local-user={sign}"] * bool(sign and sign is not True)
    command = [*options, "--auto-key-locate=clear,local", "--armor", "--encrypt"]
    return _delivered(
        ctx, chain, _unlocked(ctx, chain, use_passphrase, command, _input(ctx, text, filename)), output, bare, False
    )


@function("gpg.decrypt")
def decrypt(
    ctx: Context,
    user: str | None = None,
    text: Any = None,
    filename: AbsPath | None = None,
    output: AbsPath | None = None,
    use_passphrase: bool = False,
    gnupghome: str | None = None,
    bare: bool = False,
    keyring: str | None = None,
) -> Any:
    """Decrypt a text or a file."""
    chain = Keychain.of(ctx, user, gnupghome, keyring)
    plain = _unlocked(ctx, chain, use_passphrase, ["--decrypt"], _input(ctx, text, filename))
    ctx.secrets.guard(*[plain] * (not output))
    return _delivered(ctx, chain, plain, output, bare, True)
