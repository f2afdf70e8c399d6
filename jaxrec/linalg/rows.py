"""Row by row: taking, normalising and padding rows, and keeping their largest entries."""

import numpy as np
from scipy import sparse


def taken(table: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """On the host, the rows at these positions, with zeros for -1."""
    rows = table[positions]
    rows[positions < 0] = 0
    return rows


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Each row at length 1, unless it is all zeros."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
    return matrix / np.where(lengths > 0, lengths, 1).astype(matrix.dtype)[:, None]


def unit_sparse_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row of a sparse matrix at length 1, unless it is all zeros."""
    lengths = np.maximum(np.sqrt(matrix.power(2).sum(axis=1)), 1e-30)
    return sparse.diags_array(1 / lengths, format="csr") @ matrix


def discount_rows(matrix: sparse.csr_array, power: float) -> sparse.csr_array:
    """Each row divided by its sum to this power."""
    values = matrix.data / np.repeat(matrix.sum(axis=1) ** power, np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def cut_rows(
    matrix: sparse.csr_array, width: int | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cuts each row into one or more pieces of one width, filled up with zeros.

    Gives the row that each piece comes from, and the pieces' columns and values.
    """
    lengths = np.diff(matrix.indptr)
    width = width or (16 if lengths.mean() > 32 else 4)
    owners = np.arange(len(lengths), dtype=np.int32).repeat(np.maximum(-(-lengths // width), 1))
    before = width * (np.arange(len(owners)) - np.searchsorted(owners, owners))
    stored = np.arange(width) < (lengths[owners] - before)[:, None]
    columns, values = np.zeros(stored.shape, np.int32), np.zeros(stored.shape, np.float32)
    columns[stored], values[stored] = matrix.indices, matrix.data
    return owners, columns, values


def as_table(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each row's columns and values, as `[rows, longest row]` filled up with -1 and 0."""
    lengths = np.diff(matrix.indptr)
    stored = np.arange(max(lengths.max(initial=0), 1)) < lengths[:, None]
    columns, values = np.full(stored.shape, -1, np.int32), np.zeros(stored.shape, np.float32)
    columns[stored], values[stored] = matrix.indices, matrix.data
    return columns, values


def from_table(columns: np.ndarray, values: np.ndarray, n_columns: int) -> sparse.csr_array:
    """A sparse matrix from a table of each row's columns and values. Zeros are left out."""
    stored = values != 0
    # SciPy would widen the columns to the type of the starts.
    starts = np.pad(stored.sum(1).cumsum(dtype=sparse.get_index_dtype(maxval=stored.size)), (1, 0))
    return sparse.csr_array((values[stored], columns[stored], starts), (len(values), n_columns))


class Largest:
    """Each row's `k` largest values so far, none of them negative. Ties go to the later column.

    A value's bits and its column make one integer, since NumPy selects among integers several
    times faster than it finds their places.
    """

    def __init__(self, n_rows: int, k: int) -> None:
        self._kept = np.zeros((n_rows, k), "<i8")
        self._used = np.zeros(n_rows, np.int32)  # On sparse data, most rows never fill up.

    def offer(self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
        """Keeps those of these cells that are among the largest of their rows."""
        width, used = values.shape[1], self._used[rows].max(initial=0)
        keys = np.empty((len(rows), width + used), "<i8")
        keys[:, width:] = self._kept[rows, :used]
        keys.view("<i4")[:, 0 : 2 * width : 2] = columns
        keys.view("<f4")[:, 1 : 2 * width : 2] = values
        if excess := max(keys.shape[1] - self._kept.shape[1], 0):
            keys.partition(excess)
        self._used[rows] = used = keys.shape[1] - excess
        self._kept[rows, :used] = keys[:, excess:]

    def table(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns and the values. Short rows are filled up with zeros in column 0."""
        values = self._kept.view("<f4")[:, 1::2].copy()
        return np.where(values > 0, self._kept.view("<i4")[:, ::2], 0), values


def largest(values: np.ndarray, k: int) -> np.ndarray:
    """The places of each row's largest values, at most `k`, in no order."""
    return np.argpartition(values, -min(k, values.shape[1]), axis=1)[:, -k:]


def resized(matrix: sparse.csr_array, n_rows: int, n_columns: int) -> sparse.csr_array:
    """The matrix with empty rows and columns added. It shares its entries."""
    starts = np.pad(matrix.indptr, (0, n_rows - matrix.shape[0]), "edge")
    return sparse.csr_array((matrix.data, matrix.indices, starts), (n_rows, n_columns))


def column_degrees(matrix: sparse.csr_array) -> np.ndarray:
    """Each column's number of stored entries."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


def inverse_document_frequencies(counts: sparse.csr_array) -> np.ndarray:
    """Each column's log((n + 1) / degree), where n rows have any entry."""
    n_documents = np.count_nonzero(np.diff(counts.indptr))
    return np.log((n_documents + 1) / np.maximum(column_degrees(counts), 1))


def degree_scales(degrees: np.ndarray, power: float) -> np.ndarray:
    """degree^-power, where a degree of 0 counts as 1."""
    return (np.maximum(degrees, 1.0) ** -power).astype(np.float32)
