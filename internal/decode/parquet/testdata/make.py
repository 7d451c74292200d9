"""Writes the files of this directory. Needs pyarrow and DuckDB's command."""

import datetime as dt
import subprocess
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

when = dt.datetime(1969, 7, 20, 20, 17, 40, 500)
table = pa.table({
    "count": pa.array([2**64 - 1, None, 0], pa.uint64()),
    "text": ['Köln "x"\n', None, ""],
    "ok": [True, None, False],
    "ratio": [0.1, None, float("nan")],
    "price": pa.array([Decimal("-0.05"), None, Decimal("12.30")], pa.decimal128(9, 2)),
    "wide": pa.array([Decimal("-12345678901234567890123456789.123456789"), None, Decimal(1)], pa.decimal128(38, 9)),
    "at": pa.array([when, None, dt.datetime(2026, 3, 1)], pa.timestamp("us", "UTC")),
    "day": [when.date(), None, dt.date(2026, 3, 1)],
    "clock": [when.time(), None, dt.time()],
    "raw": [b"\xff\x00", None, b""],
    "grid": [[[1, None], [], None, [2]], None, []],
    "who": [{"name": "a", "tags": ["x", "y"]}, None, {"name": None, "tags": None}],
    "byId": pa.array([[(1, "a"), (2, None)], None, []], pa.map_(pa.int32(), pa.string())),
})
codecs = {"count": "snappy", "text": "gzip", "ok": "zstd", "ratio": "lz4", "price": "brotli"}
pq.write_table(table, "pyarrow.parquet", compression=codecs, row_group_size=2, data_page_version="2.0",
               write_page_checksum=True, write_statistics=False, store_schema=False)
pq.write_table(table, "pyarrow-int96.parquet", use_deprecated_int96_timestamps=True, use_compliant_nested_type=False,
               store_decimal_as_integer=True, write_statistics=False, store_schema=False)
subprocess.run(["duckdb", "-c", """
    copy (from 'pyarrow.parquet') to 'duckdb.parquet';
    copy (select '123e4567-e89b-12d3-a456-426614174000'::uuid as id, '{"a": [1, 2.50]}'::json as doc,
        timestamp_ns '2026-03-01 10:00:00.123456789' as local, interval '14 months 3 days 2 seconds' as span,
        (-7)::tinyint as small, 0.1::float as single, '-inf'::double as low) to 'duckdb-types.parquet';
    copy (select (i * 2654435761 % 4294967296)::uinteger as u, (u::bigint - 2147483648)::integer as s from range(1, 101) t(i))
        to 'duckdb-deltas.parquet' (parquet_version v2)
"""], check=True)

pq.write_table(pa.table({}), "pyarrow-no-columns.parquet", store_schema=False)
pq.write_table(pa.table([[1], [2]], names=["a", "a"]), "pyarrow-repeated-names.parquet", store_schema=False)
