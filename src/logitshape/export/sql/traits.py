"""How the databases differ beyond what sqlglot knows. A dialect that is not here is refused.

The strings are SQL in the dialect itself, with ``x`` for the argument.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Traits:
    """One database's ways with text, numbers and names."""

    # A column in the form in which no collation, padding or character set bears on a comparison.
    exact_column: str
    # A label in that form: from its text, and from the hexadecimal digits of its bytes.
    exact_label: str = "x"
    hex_label: str | None = None
    label_text: str = "x"  # the latter as text again
    encoding: str = "utf-8"
    prefix: Literal["", "N"] = ""

    double: str | None = None  # the name of float64, where sqlglot's is another type
    far_constant: str | None = None  # from its text, where a literal ends near 1e±125
    infinity: str | None = "CAST('Infinity' AS DOUBLE)"
    nan: str | None = None  # where it equals itself
    stores_nan: bool = True
    stray_text: str | None = None  # true of text that a cast would turn into a number in silence
    days: str | None = None  # of an interval
    booleans: bool = True
    asinh: bool = False
    log10: bool = True

    loose_names: bool = False  # case, accents and trailing spaces may all be ignored
    name_bytes: int | None = None  # a longer name is cut in silence
    bad_name: str = r"\x00"  # a pattern for what no quoting protects
    fence: str = "(\n{}\n)"  # around a stage whose formulas are not to be pasted into each use


_NAN = "CAST('NaN' AS DOUBLE)"
_DAYS = "CAST(EXTRACT(EPOCH FROM x) AS DOUBLE) / 86400"
_TRINO = Traits("CAST(x AS VARCHAR)")
_SPARK = Traits(
    "CAST(CAST(x AS STRING) AS BINARY)",
    "CAST(x AS BINARY)",
    "UNHEX(x)",
    "CAST(x AS STRING)",
    nan=_NAN,
    asinh=True,
    bad_name=r"\x00|\$\{",  # Spark substitutes variables before it reads any quotes
)

TRAITS = {
    "athena": _TRINO,
    "bigquery": Traits(
        "CAST(CAST(x AS STRING) AS BYTES)",
        "CAST(x AS BYTES)",
        "FROM_HEX(x)",
        "CAST(x AS STRING)",
        asinh=True,
    ),
    "databricks": _SPARK,
    "duckdb": Traits('CAST(x AS TEXT) COLLATE "C"', nan=_NAN, days=_DAYS, asinh=True),
    "mysql": Traits(
        "CAST(CONVERT(x USING utf8mb4) AS BINARY)",
        "CONVERT(x USING utf8mb4)",
        "UNHEX(x)",
        "CONVERT(x USING utf8mb4)",
        infinity=None,
        stores_nan=False,
        stray_text="CHARSET(x) <> 'binary' AND NOT "
        "REGEXP_INSTR(x, '^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$')",
        booleans=False,
        loose_names=True,
        bad_name=r"[\x00\U00010000-\U0010ffff]|^\s|\s$",
        fence="(\n{}\n  LIMIT 18446744073709551615\n)",
    ),
    "oracle": Traits(
        "UTL_I18N.STRING_TO_RAW(x, 'AL32UTF8')",
        "UTL_I18N.STRING_TO_RAW(x, 'AL32UTF8')",
        "HEXTORAW(x)",
        "UTL_I18N.RAW_TO_CHAR(x, 'AL32UTF8')",
        double="BINARY_DOUBLE",
        far_constant="TO_BINARY_DOUBLE(x)",
        infinity="BINARY_DOUBLE_INFINITY",
        nan="BINARY_DOUBLE_NAN",
        booleans=False,
        log10=False,
        bad_name=r'[\x00"]',
    ),
    "postgres": Traits(
        'CAST(x AS TEXT) COLLATE "C"',
        hex_label="CONVERT_FROM(DECODE(x, 'hex'), 'UTF8')",
        nan=_NAN,
        days=_DAYS,
        asinh=True,
        name_bytes=63,
        fence="MATERIALIZED (\n{}\n)",
    ),
    "presto": _TRINO,
    "snowflake": Traits(
        "TO_BINARY(CAST(x AS VARCHAR), 'UTF-8')",
        "TO_BINARY(x, 'UTF-8')",
        "TO_BINARY(x, 'HEX')",
        "TO_VARCHAR(x, 'UTF-8')",
        nan=_NAN,
        asinh=True,
        log10=False,
    ),
    "spark": _SPARK,
    "sqlite": Traits(
        "x COLLATE BINARY",
        infinity="9e999",
        stores_nan=False,
        stray_text="TYPEOF(x) IN ('text', 'blob')",
        booleans=False,
        asinh=True,
        fence="MATERIALIZED (\n{}\n)",
    ),
    "trino": _TRINO,
    "tsql": Traits(
        "CAST(CAST(x AS NVARCHAR(MAX)) AS VARBINARY(MAX))",
        "CAST(x AS VARBINARY(MAX))",
        "CONVERT(VARBINARY(MAX), x, 2)",
        "CAST(x AS NVARCHAR(MAX))",
        encoding="utf-16-le",
        prefix="N",
        infinity=None,
        stores_nan=False,
        booleans=False,
        loose_names=True,
    ),
}
