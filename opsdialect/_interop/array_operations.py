"""What the arrays' methods do. This is the lowest layer that can see all of it."""

from opsdialect._arrays.operations import Operations
from opsdialect._frontend.methods import apply_method
from opsdialect._frontend.tracing.in_place import assign, copy_of, update
from opsdialect._functions.sparse_members import MEMBERS
from opsdialect._interop.array_api import namespace
from opsdialect._interop.classes_stood_for import class_seen_from
from opsdialect._interop.numpy_dispatch import call_function, call_named, call_ufunc
from opsdialect._interop.refusals import explained
from opsdialect._interop.scipy_fft_backend import register

OPERATIONS = Operations(
    method=apply_method,
    in_place=update,
    assign=assign,
    copy=copy_of,
    numpy_method=call_named,
    numpy_ufunc=call_ufunc,
    numpy_function=call_function,
    array_namespace=namespace,
    explained=explained,
    class_seen_from=class_seen_from,
    sparse_members=MEMBERS,
    before_tracing=register,
)
