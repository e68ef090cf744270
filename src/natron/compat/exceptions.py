"""`salt.exceptions`."""

from __future__ import annotations

from typing import Any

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


class ArgumentValueError(CommandExecutionError): ...


class CheckError(CommandExecutionError): ...


class InvalidConfigError(CommandExecutionError): ...


class CommandNotFoundError(SaltException): ...


class SaltRenderError(SaltException): ...


class SaltConfigurationError(SaltException): ...


class MinionError(SaltException): ...


class SaltClientError(SaltException): ...


class SaltMasterError(SaltException): ...


class SaltRunnerError(SaltException): ...


class SaltCacheError(SaltException): ...


class SaltReqTimeoutError(SaltException): ...


class AuthenticationError(SaltException): ...


class AuthorizationError(SaltException): ...


class FileLockError(SaltException): ...


class PkgParseError(SaltException): ...


class TimedProcTimeoutError(SaltException): ...


class SaltTimeoutError(SaltException): ...


class SaltSystemExit(SaltException): ...


class SaltNotImplemented(SaltException): ...


def get_error_message(error: BaseException) -> Any:
    return error.args[0] if error.args else ""
