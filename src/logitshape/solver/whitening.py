"""Terms of any scale and offset, turned into uncorrelated ones of unit variance.

The turned terms span the same fits, and Newton's method is accurate on them. Terms lie along the
rows of an array, observations along its last axis, and a first axis may hold a batch.
"""

from dataclasses import dataclass

import numpy as np

from logitshape._arrays import Floats, Mask

# Below this share of unexplained variance, a Gram matrix has lost too many digits.
_GRAM_LIMIT = 1e-9
# A term is redundant if the rounding of its inputs, magnified this much, would be all of it.
_NOISE_LIMIT = 1e13
# The error in the mean of millions of equal values, magnified this much, may pass for a term.
_MEAN_LIMIT = 1e9


@dataclass(frozen=True)
class Basis:
    """The map ``rotation @ (terms * scale - centre)``, for each member of a batch.

    A redundant (`aliased`) term, and all terms of a member that is not `finite`, map to zero.
    """

    scale: Floats
    centre: Floats
    rotation: Floats
    aliased: Mask
    finite: Mask

    def subset(self, members: Mask) -> "Basis":
        """Keep some members."""
        return Basis(*(field[members] for field in vars(self).values()))

    def apply(self, terms: Floats) -> Floats:
        """Turn other rows."""
        turned = terms * self.scale[..., None]
        turned -= self.centre[..., None]
        _rotate(turned, self.rotation)
        return turned

    def design(self, terms: Floats) -> Floats:
        """Give a row of ones over the first member's turned terms that are not redundant."""
        rotation = self.rotation[0, ~self.aliased[0]]
        design = np.ones((len(rotation) + 1, terms.shape[1]))
        for rows in row_blocks(terms.shape[1], len(terms)):
            design[1:, rows] = rotation @ (terms[:, rows] * self.scale.T - self.centre.T)
        return design

    @property
    def mean(self) -> Floats:
        """The first member's terms, averaged."""
        return np.asarray(self.centre[0] / np.where(self.scale[0] > 0, self.scale[0], 1.0))

    def to_centred(self, centre: Floats) -> Floats:
        """Give the matrix from the first member's coefficients to those of terms less `centre`."""
        back = np.eye(len(centre) + 1)
        back[0, 1:] = self.apply(centre[:, None])[0, :, 0]
        back[1:, 1:] = self.rotation[0].T * self.scale[0, :, None]
        return back[:, np.concatenate(([True], ~self.aliased[0]))]


def whitened_design(
    terms: Floats, weights: Floats, penalty: Floats | None = None
) -> tuple[Floats, Basis]:
    """Give a row of ones over the whitened terms that are not redundant, and their basis."""
    design = np.empty((len(terms) + 1, len(weights)))
    design[0], design[1:] = 1.0, terms
    basis = whiten(design[None, 1:], weights[None], penalty=penalty)
    if basis.aliased.any():
        design = design[np.append(True, ~basis.aliased[0])]
    return design, basis


def whiten(terms: Floats, weights: Floats, penalty: Floats | None = None) -> Basis:
    """Turn `terms`, of shape (members, terms, rows), in place.

    `weights` has one row, or one per member. The rows of a `penalty` (rows, terms) count as
    observations, so no term that it covers is redundant.
    """
    peak = np.maximum(terms.max(axis=2), -terms.min(axis=2))
    finite = np.isfinite(peak).all(axis=1)
    if not finite.all():
        terms[~finite] = peak[~finite] = 0.0
    # A power of two scales without rounding, and keeps squares from overflowing.
    scale = np.ldexp(1.0, -np.frexp(peak)[1].clip(-1020, 1020))
    terms *= scale[..., None]
    shares = (weights / weights.sum(axis=1, keepdims=True))[:, None, :]
    centre = np.vecdot(terms, shares)
    terms -= centre[..., None]
    gram = _gram(terms, shares)
    pseudo_rows = np.empty((0, terms.shape[1]))
    if penalty is not None:
        pseudo_rows = penalty * scale / np.sqrt(weights.sum())
        gram += pseudo_rows.T @ pseudo_rows
    variance = gram.diagonal(axis1=1, axis2=2)
    magnitude = np.sqrt(centre**2 + variance)
    rotation, doubtful = _cholesky_rotation(gram, variance)
    doubtful |= (np.abs(rotation) @ magnitude[..., None] > _MEAN_LIMIT).any(axis=(1, 2))
    for member in np.flatnonzero(doubtful):
        better = centre[member] + np.vecdot(terms[member], shares[member % len(shares)])
        terms[member] -= (better - centre[member])[:, None]
        centre[member] = better
        roots = np.sqrt(shares[member % len(shares)])
        triangle = np.linalg.qr(np.vstack(((terms[member] * roots).T, pseudo_rows)), mode="r")
        rotation[member] = _careful_rotation(np.asarray(triangle), magnitude[member])
    _rotate(terms, rotation)
    return Basis(scale, centre, rotation, rotation.diagonal(axis1=1, axis2=2) == 0, finite)


def row_blocks(rows: int, width: int) -> list[slice]:
    """Cut rows into runs whose work arrays, `width` values a row, stay in the processor's cache."""
    count = rows // max(512, 32768 // max(width, 1)) or 1
    length = -(-rows // count) or 1
    return [slice(start, start + length) for start in range(0, rows, length)]


def _gram(terms: Floats, shares: Floats) -> Floats:
    members, size, rows = terms.shape
    gram = np.zeros((members, size, size))
    for block in row_blocks(rows, members * size):
        part = terms[..., block]
        gram += (part * shares[..., block]) @ part.mT
    return gram


def _cholesky_rotation(gram: Floats, variance: Floats) -> tuple[Floats, Mask]:
    """Invert each Gram matrix's factor, and say for which members that cannot be trusted."""
    flat = variance == 0
    inverse_sd = 1 / np.sqrt(variance + flat)[..., None]
    size = gram.shape[1]
    if size <= 1:
        return inverse_sd[:, :, :size], np.asarray(flat.any(axis=1))
    ridge = 1e-3 * _GRAM_LIMIT * np.eye(size)
    factor = np.linalg.cholesky(gram * inverse_sd * inverse_sd.mT + ridge)
    doubtful = factor.diagonal(axis1=1, axis2=2).min(axis=1) ** 2 < _GRAM_LIMIT
    return np.tril(np.linalg.inv(factor)) * inverse_sd.mT, doubtful


def _careful_rotation(triangle: Floats, magnitude: Floats) -> Floats:
    """Orthonormalise the columns of a QR factor in order, leaving out the redundant ones."""
    size = triangle.shape[1]
    rotation, directions = np.zeros((size, size)), np.zeros((size, len(triangle)))
    for term in range(size):
        left, recipe = triangle[:, term], np.eye(1, size, term)[0]
        for _ in range(2):
            overlap = directions @ left
            left, recipe = left - overlap @ directions, recipe - overlap @ rotation
        length = np.linalg.norm(left)
        if length * _NOISE_LIMIT > np.abs(recipe) @ magnitude:
            directions[term], rotation[term] = left / length, recipe / length
    return rotation


def _rotate(terms: Floats, rotation: Floats) -> None:
    members, size, rows = terms.shape
    if size == 1:
        terms *= rotation
        return
    for block in row_blocks(rows, members * size):
        terms[..., block] = rotation @ terms[..., block]
