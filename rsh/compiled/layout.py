"""How a part lies in memory.

A part is the address of its fields, which lie on the stack for the length of a call from Python. The fields
of the parts that it holds lie among them. Handed over by value, the hundreds of numbers in a run would make
each call of a method hundreds of instructions long, all of which the optimiser has to remove again.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, imputils
from numba.core.registry import cpu_target

_WORD = 8  # bytes


class PartModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, cgutils.voidptr_t)
        self.fields: dict[str, tuple[types.Type, int]] = {}
        """The type of each field, and its offset in bytes."""
        self.size = 0
        for name, member in kind.fields:
            self.fields[name] = member, self.size
            self.size += _size(manager[member])

    def from_argument(self, builder: Any, address: Any) -> Any:
        """Promise that the fields never change, so that the optimiser may keep them in registers."""
        if isinstance(address, ir.Argument) and "alwaysinline" not in builder.function.attributes:
            address.attributes.update({"noalias", "readonly"})  # llvmlite's `add` does not know the second.
            address.attributes.dereferenceable, address.attributes.align = self.size, _WORD
        return address


def _size(model: Any) -> int:
    if isinstance(model, PartModel):
        return model.size
    size = cpu_target.target_context.get_abi_sizeof(model.get_data_type())
    return size + -size % _WORD


def _place(context: Any, builder: Any, part: Any, member: types.Type, offset: int) -> Any:
    address = builder.gep(part, [cgutils.intp_t(offset)], inbounds=True)
    model = context.data_model_manager[member]
    return (
        address
        if isinstance(model, PartModel)
        else builder.bitcast(address, model.get_data_type().as_pointer())
    )


def read_field(context: Any, builder: Any, kind: Any, part: Any, name: str) -> Any:
    member, offset = context.data_model_manager[kind].fields[name]
    place = _place(context, builder, part, member, offset)
    if isinstance(context.data_model_manager[member], PartModel):
        return place
    return imputils.impl_ret_borrowed(context, builder, member, context.unpack_value(builder, member, place))


def unbox(kind: Any, python_part: Any, c: Any) -> extending.NativeValue:
    context, builder = c.context, c.builder
    values: list[tuple[types.Type, Any]] = []

    def fill(kind: Any, python_part: Any, part: Any) -> None:
        for name, (member, offset) in context.data_model_manager[kind].fields.items():
            attribute = c.pyapi.object_getattr_string(python_part, name)
            place = _place(context, builder, part, member, offset)
            if isinstance(context.data_model_manager[member], PartModel):
                fill(member, attribute, place)
            else:
                value = c.unbox(member, attribute).value
                context.pack_value(builder, member, value, place)
                values.append((member, value))
            c.pyapi.decref(attribute)

    def release() -> None:
        for member, value in values if context.enable_nrt else []:
            context.nrt.decref(builder, member, value)

    words = ir.ArrayType(ir.IntType(8 * _WORD), context.data_model_manager[kind].size // _WORD)
    part = builder.bitcast(cgutils.alloca_once(builder, words), cgutils.voidptr_t)
    fill(kind, python_part, part)
    return extending.NativeValue(part, is_error=c.pyapi.c_api_error(), cleanup=release)
