"""Loads the C library, and mirrors the constants, structs and functions of its public headers.

A struct's name here is its C name in CamelCase, without the prefix: cmill_ergo_job is ErgoJob.
tests/promises/test_interface.py checks the structs and the prototypes against the headers.
"""

import ctypes
import os
import sys
from ctypes import (
    POINTER,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int32,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

from ._system import LIBRARY_FILE

OK, CANCELLED = 0, 1
ERROR_INPUT, ERROR_BUDGET, ERROR_TOO_LARGE, ERROR_MEMORY, ERROR_IO, ERROR_DEVICE = range(2, 8)
# The CMILL_CAUSE_* that have an exception of their own.
CAUSE_BAD_ROW = 2
CAUSE_EXISTS, CAUSE_BUSY, CAUSE_DAMAGED, CAUSE_LATER_FORMAT, CAUSE_CHANGED = range(5, 10)
CAUSE_UNKNOWN_ID = 11
CHECKED = ("none", "sample", "all")
RULES = ("simpson", "simpson13", "simpson38", "trapezoid", "romberg", "left", "right")
MAX_SHORT_LINE = 65536
MAX_Y_COLUMNS = 128
INTEGRAL_WARN_OF_GAP = 2
# NumPy's names for the cmill_type values, which are numbered from 1.
TYPES = ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
F16, F32, F64, BF16 = 1, 2, 3, 12
PLAID_REPLACE, PLAID_MAP, PLAID_DRY_RUN = 1, 2, 4
TRANSACTION_WRITE = WITH_METADATA = REPLACE = 1
BITTENSOR_PREFIX_SIZE = 123

Bytes32 = c_uint8 * 32


def struct(**members: Any) -> Any:
    """Returns a ctypes struct with the given members, in order."""
    return type("Struct", (ctypes.Structure,), {"_fields_": list(members.items()), "__slots__": ()})


def sized(**members: Any) -> Any:
    """Returns a ctypes struct that begins with `struct_size`, which each instance fills in."""

    class Sized(ctypes.Structure):
        __slots__ = ()  # This makes assigning to a misspelt member an error.
        _fields_ = (("struct_size", c_size_t), *members.items())

        def __init__(self, **values: object) -> None:
            fill(self, size, **values)

    fill, size = ctypes.Structure.__init__, ctypes.sizeof(Sized)
    return Sized


Error = struct(message=c_char * 1024, system_error=c_int32)
FloatMode = struct(opaque=c_uint64 * 8)
Progress = sized(stage=c_char_p, unit=c_char_p, done=c_uint64, total=c_uint64, seconds=c_double)

# The library also passes both callbacks a `user` pointer last, which ctypes can ignore.
WARNING_FN = ctypes.CFUNCTYPE(None, c_char_p)
PROGRESS_FN = ctypes.CFUNCTYPE(c_bool, POINTER(Progress))

Options = sized(
    devices=c_char_p,
    isa=c_char_p,
    memory=c_uint64,
    threads=c_uint64,
    tuning=c_char_p,
    warn=WARNING_FN,
    warn_user=c_void_p,
    check=c_int32,
)
DeviceInfo = sized(
    id=c_char_p,
    name=c_char_p,
    vendor=c_char_p,
    isa=c_char_p,
    pci=c_char_p,
    memory=c_uint64,
    threads=c_uint32,
    runtime_order=c_uint32,
    software=c_bool,
    selected=c_bool,
)
Run = sized(
    progress=PROGRESS_FN,
    user=c_void_p,
    done=c_uint64,
    seconds=c_double,
    setup_seconds=c_double,
    devices=c_uint64,
    checked=c_int32,
    methods=c_uint32,
)

WebcashUnit = struct(midstate=c_uint32 * 8, prefix_size=c_uint64)
WebcashFind = struct(hash=Bytes32, nonce=c_uint32, zeros=c_uint32, tail=c_char * 12, found=c_bool)
WebcashJob = sized(
    units=POINTER(WebcashUnit),
    unit_count=c_size_t,
    difficulty=c_uint64,
    start=c_uint64,
    count=c_uint64,
)

ErgoJob = sized(
    height=c_uint32, rows=c_uint32, msg=Bytes32, target=Bytes32, start=c_uint64, count=c_uint64
)
ErgoSolution = struct(nonce=c_uint64, hit=Bytes32)

BittensorJob = sized(prefix=c_char_p, difficulty=c_uint64, start=c_uint64, count=c_uint64)
BittensorFind = struct(seal=Bytes32, nonce=c_uint64, found=c_bool)

IntegralJob = sized(
    rule=c_int32,
    axis=c_int32,
    dx=c_double,
    missing=c_int32,
    baseline=c_int32,
    max_gap=c_double,
    from_x=POINTER(c_double),
    to_x=POINTER(c_double),
    flags=c_uint64,
)
Integral = sized(
    value=c_double,
    error_estimate=c_double,
    samples=c_uint64,
    first_nonfinite=c_int64,
    first_negative_weight=c_int64,
    first_unordered=c_int64,
    omitted=c_double,
    first_x=c_double,
    last_x=c_double,
    time_unit=c_double,
)
Array = sized(data=c_void_p, type=c_int32, dimensions=c_uint32, shape=c_char_p, strides=c_char_p)
IntegralBuffers = sized(
    values=c_void_p, error_estimates=c_void_p, running=c_void_p, omitted=c_void_p
)
IntegralFiles = sized(
    y=c_char_p,
    x=c_char_p,
    y_columns=POINTER(c_char_p),
    y_column_count=c_size_t,
    x_column=c_char_p,
    values=c_char_p,
    running=c_char_p,
    offset=c_uint64,
    size=c_uint64,
    type=c_int32,
    delimiter=c_char,
    decimal=c_char,
    map=c_bool,
    comment=c_char_p,
    first_line=c_uint64,
    last_line=c_uint64,
    encoding=c_char_p,
    date_column=c_char_p,
    time_format=c_char_p,
    time_unit=c_double,
    from_text=c_char_p,
    to_text=c_char_p,
    running_csv=c_char_p,
    plot=c_char_p,
    flags=c_uint64,
)
IntegralResults = sized(
    dimensions=c_uint64,
    shape=POINTER(c_uint64),
    values=c_void_p,
    error_estimates=c_void_p,
    omitted=c_void_p,
    columns=POINTER(c_char_p),
)

GpuArray = sized(
    backend=c_char_p,
    data=c_void_p,
    runtime_order=c_uint32,
    stream=c_void_p,
    release=c_void_p,
    user=c_void_p,
)
Matrix = sized(
    data=c_void_p,
    rows=c_uint64,
    columns=c_uint64,
    row_stride=c_int64,
    column_stride=c_int64,
    type=c_int32,
    gpu_memory=c_void_p,
)
PlaidTokens = sized(
    vectors=POINTER(Matrix),
    vector_files=c_void_p,
    vector_file_count=c_size_t,
    lengths=c_void_p,
    length_count=c_uint64,
    length_files=c_void_p,
    length_file_count=c_size_t,
    normalize=c_bool,
)
PlaidRecipe = sized(
    centroids=c_uint64,
    seed=c_uint64,
    nbits=c_uint32,
    rounds=c_uint32,
    temp=c_char_p,
    classic=c_bool,
    fast_codes=c_bool,
)
PlaidCentroids = sized(count=c_uint64, width=c_uint64, rows=c_void_p)
PlaidBuckets = sized(nbits=c_uint32, cutoffs=c_float * 255, weights=c_float * 256)
PlaidIndexInfo = sized(
    documents=c_uint64,
    tokens=c_uint64,
    centroids=c_uint64,
    width=c_uint32,
    nbits=c_uint32,
    bytes=c_uint64,
    input_bytes=c_uint64,
    mean_cosine=c_double,
    fingerprint=c_uint64,
)
PlaidSearchOptions = sized(
    top_k=c_uint64,
    probes=c_uint64,
    candidates=c_uint64,
    effort=c_double,
    subset=c_void_p,
    subset_count=c_uint64,
    has_subset=c_bool,
)
PlaidHit = struct(id=c_int64, score=c_double)
PlaidResults = sized(queries=c_uint64, hits_per_query=c_uint64, hits=c_void_p)

CollectionOptions = sized(nbits=c_uint32, create=c_bool)
CollectionInfo = sized(
    documents=c_uint64,
    tokens=c_uint64,
    deleted=c_uint64,
    raw_tokens=c_uint64,
    segments=c_uint64,
    centroids=c_uint64,
    keys=c_uint64,
    bytes=c_uint64,
    generation=c_uint64,
    width=c_uint32,
    nbits=c_uint32,
)
Filter = sized(
    ids=c_void_p,
    id_count=c_uint64,
    positions=c_void_p,
    position_count=c_uint64,
    condition=c_char_p,
    parameters=c_char_p,
    position_key=c_char_p,
    has_ids=c_bool,
    has_positions=c_bool,
)
Documents = sized(count=c_uint64, queries=c_uint64, items=c_void_p)
NewDocuments = sized(
    tokens=POINTER(PlaidTokens), count=c_uint64, ids=c_void_p, metadata=POINTER(c_char_p)
)
CollectionSearchOptions = sized(top_k=c_uint64, effort=c_double, filter=POINTER(Filter))

# The C type cmill_status, and any pointer to data, whatever it points to.
STATUS, PTR = c_int32, c_void_p


def prototype(result: Any, /, **parameters: Any) -> tuple[Any, list[Any]]:
    """Returns a C function's result type and parameter types. The names are only for the reader."""
    return result, list(parameters.values())


PROTOTYPES = {
    "cmill_version": prototype(c_char_p),
    "cmill_error_cause": prototype(c_int32, error=PTR),
    "cmill_error_row": prototype(c_int64, error=PTR),
    "cmill_float_mode_reset": prototype(None, saved=PTR),
    "cmill_float_mode_restore": prototype(None, saved=PTR),
    "cmill_free": prototype(None, memory=PTR),
    "cmill_context_create": prototype(STATUS, options=PTR, context=PTR, error=PTR),
    "cmill_context_destroy": prototype(None, context=PTR),
    "cmill_device_count": prototype(c_uint32, context=PTR),
    "cmill_device_describe": prototype(STATUS, context=PTR, device=c_uint32, info=PTR, error=PTR),
    "cmill_webcash_prepare": prototype(STATUS, prefix=PTR, size=c_size_t, unit=PTR, error=PTR),
    "cmill_webcash_scan": prototype(STATUS, context=PTR, job=PTR, finds=PTR, run=PTR, error=PTR),
    "cmill_webcash_verify": prototype(
        STATUS, preimage=PTR, size=c_size_t, hash=PTR, zeros=PTR, error=PTR
    ),
    "cmill_ergo_rows": prototype(c_uint32, height=c_uint32),
    "cmill_ergo_table_create": prototype(STATUS, context=PTR, table=PTR, error=PTR),
    "cmill_ergo_table_destroy": prototype(None, table=PTR),
    "cmill_ergo_table_build": prototype(
        STATUS, table=PTR, height=c_uint32, rows=c_uint32, run=PTR, error=PTR
    ),
    "cmill_ergo_scan": prototype(
        STATUS,
        context=PTR,
        table=PTR,
        job=PTR,
        solutions=PTR,
        solution_count=PTR,
        run=PTR,
        error=PTR,
    ),
    "cmill_ergo_verify": prototype(STATUS, job=PTR, nonce=c_uint64, hit=PTR, valid=PTR, error=PTR),
    "cmill_bittensor_parse_key": prototype(STATUS, text=PTR, key=PTR, error=PTR),
    "cmill_bittensor_prepare": prototype(
        STATUS, netuid=c_uint16, block_hash=PTR, hotkey=PTR, coldkey=PTR, prefix=PTR, error=PTR
    ),
    "cmill_bittensor_scan": prototype(STATUS, context=PTR, job=PTR, find=PTR, run=PTR, error=PTR),
    "cmill_bittensor_verify": prototype(
        STATUS, job=PTR, nonce=c_uint64, seal=PTR, valid=PTR, error=PTR
    ),
    "cmill_integrate": prototype(
        STATUS, context=PTR, job=PTR, y=PTR, x=PTR, buffers=PTR, integral=PTR, run=PTR, error=PTR
    ),
    "cmill_integrate_short": prototype(c_double, context=PTR, job=PTR, y=PTR, x=PTR, running=PTR),
    "cmill_integrator_create": prototype(
        STATUS, context=PTR, job=PTR, lines=c_uint64, running=c_bool, integrator=PTR, error=PTR
    ),
    "cmill_integrator_push": prototype(
        STATUS, integrator=PTR, y=PTR, x=PTR, running=PTR, running_rows=PTR, error=PTR
    ),
    "cmill_integrator_result": prototype(
        STATUS, integrator=PTR, buffers=PTR, integral=PTR, error=PTR
    ),
    "cmill_integrator_destroy": prototype(None, integrator=PTR),
    "cmill_integrate_file": prototype(
        STATUS, context=PTR, job=PTR, files=PTR, results=PTR, integral=PTR, run=PTR, error=PTR
    ),
    "cmill_gpu_memory_create": prototype(
        STATUS, context=PTR, array=PTR, memory=PTR, run=PTR, error=PTR
    ),
    "cmill_gpu_memory_destroy": prototype(None, memory=PTR),
    "cmill_plaid_codebook_create": prototype(
        STATUS, context=PTR, centroids=PTR, codebook=PTR, run=PTR, error=PTR
    ),
    "cmill_plaid_codebook_destroy": prototype(None, codebook=PTR),
    "cmill_plaid_assign": prototype(
        STATUS, codebook=PTR, vectors=PTR, codes=PTR, residuals=PTR, run=PTR, error=PTR
    ),
    "cmill_plaid_kmeans": prototype(
        STATUS, context=PTR, tokens=PTR, recipe=PTR, centroids=PTR, run=PTR, error=PTR
    ),
    "cmill_plaid_calibrate": prototype(
        STATUS, codebook=PTR, tokens=PTR, recipe=PTR, buckets=PTR, run=PTR, error=PTR
    ),
    "cmill_plaid_encode": prototype(
        STATUS,
        codebook=PTR,
        buckets=PTR,
        tokens=PTR,
        codes=PTR,
        packed=PTR,
        count=c_uint64,
        run=PTR,
        error=PTR,
    ),
    "cmill_plaid_encode_fast": prototype(
        STATUS,
        codebook=PTR,
        buckets=PTR,
        tokens=PTR,
        codes=PTR,
        packed=PTR,
        count=c_uint64,
        run=PTR,
        error=PTR,
    ),
    "cmill_plaid_decode": prototype(
        STATUS,
        codebook=PTR,
        buckets=PTR,
        codes=PTR,
        packed=PTR,
        count=c_uint64,
        vectors=PTR,
        run=PTR,
        error=PTR,
    ),
    "cmill_plaid_index_build": prototype(
        STATUS,
        context=PTR,
        documents=PTR,
        recipe=PTR,
        folder=PTR,
        flags=c_uint32,
        info=PTR,
        run=PTR,
        error=PTR,
    ),
    "cmill_plaid_index_open": prototype(
        STATUS, context=PTR, folder=PTR, flags=c_uint32, index=PTR, run=PTR, error=PTR
    ),
    "cmill_plaid_index_destroy": prototype(None, index=PTR),
    "cmill_plaid_index_describe": prototype(STATUS, index=PTR, info=PTR, error=PTR),
    "cmill_plaid_index_search": prototype(
        STATUS, index=PTR, queries=PTR, options=PTR, results=PTR, run=PTR, error=PTR
    ),
    "cmill_collection_open": prototype(
        STATUS, context=PTR, folder=PTR, options=PTR, collection=PTR, run=PTR, error=PTR
    ),
    "cmill_collection_destroy": prototype(None, collection=PTR),
    "cmill_collection_abandon": prototype(c_bool, collection=PTR),
    "cmill_collection_compact": prototype(STATUS, collection=PTR, run=PTR, error=PTR),
    "cmill_collection_verify": prototype(STATUS, collection=PTR, run=PTR, error=PTR),
    "cmill_collection_import": prototype(
        STATUS, context=PTR, source=PTR, folder=PTR, run=PTR, error=PTR
    ),
    "cmill_transaction_open": prototype(
        STATUS, collection=PTR, flags=c_uint32, transaction=PTR, run=PTR, error=PTR
    ),
    "cmill_transaction_commit": prototype(STATUS, transaction=PTR, run=PTR, error=PTR),
    "cmill_transaction_destroy": prototype(None, transaction=PTR),
    "cmill_transaction_describe": prototype(STATUS, transaction=PTR, info=PTR, error=PTR),
    "cmill_transaction_add": prototype(
        STATUS, transaction=PTR, documents=PTR, flags=c_uint32, run=PTR, error=PTR
    ),
    "cmill_transaction_delete": prototype(
        STATUS, transaction=PTR, filter=PTR, deleted=PTR, run=PTR, error=PTR
    ),
    "cmill_transaction_update_metadata": prototype(
        STATUS,
        transaction=PTR,
        ids=PTR,
        changes=PTR,
        count=c_uint64,
        flags=c_uint32,
        run=PTR,
        error=PTR,
    ),
    "cmill_transaction_clear": prototype(
        STATUS, transaction=PTR, nbits=c_uint32, run=PTR, error=PTR
    ),
    "cmill_transaction_set_property": prototype(
        STATUS, transaction=PTR, name=PTR, value=PTR, error=PTR
    ),
    "cmill_transaction_index_keywords": prototype(
        STATUS, transaction=PTR, tokenizer=PTR, run=PTR, error=PTR
    ),
    "cmill_transaction_list_keys": prototype(STATUS, transaction=PTR, keys=PTR, error=PTR),
    "cmill_transaction_search_keywords": prototype(
        STATUS, transaction=PTR, text=PTR, options=PTR, flags=c_uint32, hits=PTR, run=PTR, error=PTR
    ),
    "cmill_transaction_get_property": prototype(
        STATUS, transaction=PTR, name=PTR, value=PTR, error=PTR
    ),
    "cmill_transaction_list": prototype(
        STATUS, transaction=PTR, filter=PTR, flags=c_uint32, documents=PTR, run=PTR, error=PTR
    ),
    "cmill_transaction_find": prototype(
        STATUS,
        transaction=PTR,
        ids=PTR,
        count=c_uint64,
        flags=c_uint32,
        documents=PTR,
        run=PTR,
        error=PTR,
    ),
    "cmill_transaction_decode": prototype(
        STATUS,
        transaction=PTR,
        ids=PTR,
        count=c_uint64,
        vectors=PTR,
        rows=c_uint64,
        run=PTR,
        error=PTR,
    ),
    "cmill_transaction_search": prototype(
        STATUS,
        transaction=PTR,
        queries=PTR,
        options=PTR,
        flags=c_uint32,
        hits=PTR,
        run=PTR,
        error=PTR,
    ),
    "cmill_transaction_rerank": prototype(
        STATUS,
        transaction=PTR,
        queries=PTR,
        ids=PTR,
        count=c_uint64,
        flags=c_uint32,
        hits=PTR,
        run=PTR,
        error=PTR,
    ),
    "cmill_transaction_match": prototype(
        STATUS, transaction=PTR, query=PTR, id=PTR, matches=PTR, count=c_uint64, run=PTR, error=PTR
    ),
    "cmill_transaction_export": prototype(
        STATUS, transaction=PTR, folder=PTR, flags=c_uint32, run=PTR, error=PTR
    ),
}


def load() -> ctypes.CDLL:
    # An editable install keeps the package in two folders.
    paths = [os.path.join(folder, LIBRARY_FILE) for folder in sys.modules[__package__].__path__]
    found = next(filter(os.path.exists, paths), None)
    if found is None:
        raise ImportError(f"{paths[0]} is missing; install checkmill with pip, which builds it")
    loaded = ctypes.CDLL(found)
    for function_name, (result, parameters) in PROTOTYPES.items():
        function = getattr(loaded, function_name)
        function.restype = result
        function.argtypes = parameters
    return loaded


library = load()
