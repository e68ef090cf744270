"""`salt.exceptions`."""

from __future__ import annotations

import builtins
from functools import cache
from typing import Any, NoReturn

from natron.errors import NatronError


class SaltException(NatronError):
    def __init__(self, message: Any = "", *details: Any) -> None:
        super().__init__(str(message))
        self.strerror = self.message


class CommandExecutionError(SaltException):
    def __init__(self, message: Any = "", info: Any = None) -> None:
        self.error = self.strerror_without_changes = str(message)
        self.info = info
        if info:
            from natron.data.yamlio import dump_yaml

            message = (
                f"{str(message).rstrip('.')}. Additional info follows:\n\n{dump_yaml(info, default_flow_style=False)}"
            )
        super().__init__(message)


class SaltInvocationError(SaltException, TypeError): ...


class InvalidKeyError(SaltException, ValueError): ...


class CommandNotFoundError(SaltException): ...


class SaltClientError(SaltException): ...


class SaltCacheError(SaltException): ...


class SaltRenderError(SaltException):
    def __init__(
        self, message: Any = "", line_num: int | None = None, buf: str = "", marker: str = "", trace: Any = None
    ) -> None:
        super().__init__(f"{message}; line {line_num}" if line_num and buf else message)
        self.error, self.line_num, self.buffer = message, line_num, buf


class FileLockError(SaltException):
    def __init__(self, message: Any = "", time_start: float | None = None) -> None:
        super().__init__(message)
        self.time_start = time_start


class GitLockError(SaltException):
    def __init__(self, errno: int, message: Any = "") -> None:
        super().__init__(message)
        self.errno = errno


class SaltClientTimeout(SaltException):
    def __init__(self, message: Any = "", jid: str | None = None) -> None:
        super().__init__(message)
        self.jid = jid


class SaltSystemExit(SystemExit):
    def __init__(self, code: Any = 0, msg: Any = None) -> None:
        super().__init__(msg or code)
        self.code, self.message = code, msg


class SaltCloudException(SaltException): ...


class SaltCloudSystemExit(SaltCloudException):
    def __init__(self, message: Any = "", exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code


_PLAIN = {
    "SaltException": "SaltMasterError SaltNoMinionsFound SaltSyndicMasterError SaltMasterUnresolvableError "
    "AuthenticationError LoaderError PublishError MinionError FileserverConfigError "
    "GitRemoteError PkgParseError TimeoutError SaltReqTimeoutError TimedProcTimeoutError "
    "EauthAuthenticationError TokenAuthenticationError TokenExpiredError "
    "SaltDeserializationError AuthorizationError SaltValidationError UnsupportedAlgorithm "
    "SaltDaemonNotRunning SaltRunnerError SaltWheelError SaltConfigurationError "
    "NotImplemented TemplateError MissingSmb NxosError",
    "SaltCloudException": "SaltCloudConfigError SaltCloudNotFound SaltCloudExecutionTimeout "
    "SaltCloudExecutionFailure SaltCloudPasswordError",
    "NxosError": "NxosCliError NxosClientError NxosRequestNotSupported",
    "CommandExecutionError": "ArgumentValueError CheckError InvalidConfigError InvalidEntityError CodePageError "
    "VMwareSaltError",
    "VMwareSaltError": "VMwareRuntimeError VMwareConnectionError VMwareObjectRetrievalError "
    "VMwareObjectNotFoundError VMwareObjectExistsError VMwareNotFoundError VMwareApiError "
    "VMwareSystemError VMwarePowerOnError VMwareVmRegisterError VMwareVmCreationError",
    "VMwareObjectRetrievalError": "VMwareMultipleObjectsError",
    "VMwareApiError": "VMwareFileNotFoundError",
    "SystemExit": "MasterExit",
    "RuntimeError": "LoggingRuntimeError",
}
"""The classes that add nothing but a name, under their parent. Some names are Python's own, so none is a global."""


@cache
def _plain(name: str) -> type | None:
    parent = next((parent for parent, names in _PLAIN.items() if name in names.split()), None)
    if parent is None:
        return None
    return type(name, (_plain(parent) or globals().get(parent) or getattr(builtins, parent),), {"__module__": __name__})


def __getattr__(name: str) -> type:
    if found := _plain(name):
        return found
    raise AttributeError(name)


def get_error_message(error: BaseException) -> Any:
    return error.args[0] if error.args else ""


def raise_error(name: str | None = None, args: Any = None, message: str = "") -> NoReturn:
    """Raise one of these classes, or one of Python's, by its name."""
    kind = _plain(name) or globals().get(name) or getattr(builtins, name, None) if name else None
    raise (kind or SaltException)(*(args or [message]))
