"""The fused multiply-add as a built-in function.

Python has one only from 3.13, which raises errors where compiled code gives infinity or NaN. Half
of an uncompiled kernel's time would go to calling C's through `ctypes`.
"""

import ctypes
from typing import Any

from llvmlite import binding, ir

_OBJECT, _DOUBLE = ir.IntType(8).as_pointer(), ir.DoubleType()
_FASTCALL = 0x80


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def _define(module: Any, name: str, real: Any) -> None:
    """``name(self, operands, count)``, which takes three numbers and rounds to `real`."""

    def call(callee: str, result: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        return builder.call(module.declare_intrinsic(callee, fnty=kind), operands)

    kind = ir.FunctionType(_OBJECT, [_OBJECT, _OBJECT.as_pointer(), ir.IntType(64)])
    function = ir.Function(module, kind, name)
    builder = ir.IRBuilder(function.append_basic_block())
    places = (builder.gep(function.args[1], [ir.IntType(32)(i)]) for i in range(3))
    values = (call("PyFloat_AsDouble", _DOUBLE, builder.load(place)) for place in places)
    result = builder.fma(*[builder.fptrunc(value, real) for value in values])
    builder.ret(call("PyFloat_FromDouble", _OBJECT, builder.fpext(result, _DOUBLE)))


def _engine() -> Any:
    module = ir.Module()
    _define(module, "fma_double", _DOUBLE)
    _define(module, "fma_single", ir.FloatType())
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(opt=0)
    return binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)


def _built_in(name: str) -> Any:
    definition = _MethodDefinition(b"fma", _ENGINE.get_function_address(name), _FASTCALL)
    pointer, anything = ctypes.c_void_p, ctypes.py_object
    new = ctypes.PYFUNCTYPE(anything, pointer, anything, pointer)
    # As the function's `self`, its definition and its code live as long as it does.
    owner = definition, _ENGINE
    return new(("PyCFunction_NewEx", ctypes.pythonapi))(ctypes.byref(definition), owner, None)


_ENGINE = _engine()
fma_double, fma_single = _built_in("fma_double"), _built_in("fma_single")
