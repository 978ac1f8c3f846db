"""numba's compiler without its repeated work, which was over half of a first run's wait.

Left to itself, it optimises each part, makes machine code of it, and does both again for the copy
in every caller. Here a kernel and its parts go through LLVM together, once, and another kernel is
called where it lies.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary


class Compiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        is_part = state.flags.no_cpython_wrapper
        code = _PartCode if is_part else _KernelCode
        state.library = code(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.typingctx = _RememberedTyping(state.typingctx)
        if is_part:  # numba files it under its entry point, for which any new built-in will do.
            state.targetctx.get_executable = lambda *_: [].clear
        return super().define_pipelines()


class _KernelCode(JITCodeLibrary):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        #: The other kernels that it calls, as the cache has noted them on their code.
        self.callees = set[Any]()

    def add_linking_library(self, library: Any) -> None:
        if hasattr(library, "as_callee"):
            self.callees.add(library.as_callee)
        else:
            self.callees |= getattr(library, "callees", set())
            super().add_linking_library(library)

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.is_declaration or "alwaysinline" in function.attributes:
                continue
            function.attributes.add("noinline")
            if module.name == "wrapper":  # It only unpacks the arguments from Python.
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:  # A part, so its arguments can be pruned.
                function.linkage = Linkage.internal
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _PartCode(_KernelCode):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _RememberedTyping:
    """numba would look up each ``+`` and ``[]`` afresh, in every round of its type inference."""

    def __init__(self, context: Any) -> None:
        self._context, self._signatures = context, dict[Any, Any]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        key = function, tuple(args), tuple(dict(kws).items())
        if key not in self._signatures:
            self._signatures[key] = self._context.resolve_function_type(function, args, kws)
        return self._signatures[key]
