"""Optimise each helper once, as part of the kernel that calls it.

numba optimises and assembles every function on its own, and then again in each caller at each
level, which would more than double the time to compile. These pipelines give it code libraries that
put all of that off until the kernel.
"""

import gc
from graphlib import TopologicalSorter
from typing import Any

from llvmlite import binding
from numba.core import cgutils, codegen, compiler


class _HelperLibrary(codegen.CodeLibrary):
    """Holds a helper's code as it was generated. It has no machine code for Python to call."""

    def __init__(self, generator: Any, name: str) -> None:
        super().__init__(generator, name)
        self.callees: list[Any] = []
        self.modules: list[Any] = []

    def add_linking_library(self, library: Any) -> None:
        self.callees.append(library)

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            if not (function.is_declaration or function.linkage):
                function.linkage = "linkonce_odr"  # It is dropped once it has been inlined.
                if "alwaysinline" not in function.attributes:
                    function.attributes.add("noinline")
        self.modules.append(binding.parse_assembly(cgutils.normalize_ir_text(str(ir_module))))  # type: ignore[no-untyped-call]

    def finalize(self) -> None:
        pass

    def get_function(self, name: str) -> Any:
        return self.modules[0].get_function(name)

    def get_llvm_str(self) -> str:
        return "".join(map(str, self.modules))

    def get_asm_str(self) -> str:
        return ""

    # numba asks a library for its entry point, and its code generator to note an environment.

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _KernelLibrary(codegen.JITCodeLibrary):
    def __init__(self, generator: Any, name: str) -> None:
        super().__init__(generator, name)  # type: ignore[no-untyped-call]
        self.calls: dict[_HelperLibrary, list[_HelperLibrary]] = {}
        self.enable_object_caching()  # type: ignore[no-untyped-call]

    def add_linking_library(self, library: Any) -> None:
        if not isinstance(library, _HelperLibrary):
            super().add_linking_library(library)  # type: ignore[no-untyped-call]
        elif library not in self.calls:
            self.calls[library] = [c for c in library.callees if isinstance(c, _HelperLibrary)]
            for callee in library.callees:
                self.add_linking_library(callee)

    def finalize(self) -> None:
        # The linker takes only what is called already, so callers go first.
        for library in reversed(list(TopologicalSorter(self.calls).static_order())):
            for module in library.modules:
                self.add_llvm_module(module.clone())  # type: ignore[no-untyped-call]
        super().finalize()  # type: ignore[no-untyped-call]


def _pipeline(library: Any) -> type:
    class Pipeline(compiler.Compiler):
        def compile_extra(self, func: Any) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), func.__qualname__)
            collecting = gc.isenabled()
            gc.disable()  # Compiling makes millions of objects, and searching them frees few.
            try:
                return super().compile_extra(func)  # type: ignore[no-untyped-call]
            finally:
                if collecting:
                    gc.enable()

    return Pipeline


HELPER_PIPELINE, KERNEL_PIPELINE = _pipeline(_HelperLibrary), _pipeline(_KernelLibrary)
