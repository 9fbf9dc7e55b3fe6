"""The contour energy, and one step down it.

    E(C) = μ ∮ g ds + ∫inside f dx

f is the region term (minus the log odds of object) and g is small on edges. The function φ that
minimises ∫ μ g |∇φ| + ½ (φ − f)² is negative exactly inside the best contour (Chambolle 2005,
doi:10.1007/11585978_10), and that problem is convex. The steps are those of Chambolle and Pock
(2011, doi:10.1007/s10851-010-0251-1). A 2D grid is one slice.
"""

import numpy as np
from scipy import ndimage

from core.compiled import kernel

TIME_STEP = 0.3
_NEAR = 2.0  # φ within this of zero counts as the contour


def edge_weights(colours: np.ndarray) -> np.ndarray:
    """g: one where the image is flat, and small where it changes more than it usually does."""
    axes = [axis for axis, size in enumerate(colours.shape[:-1]) if size > 1]
    smooth = ndimage.gaussian_filter(colours, 0.7, axes=axes, truncate=2)
    change = np.zeros(colours.shape[:-1], np.float32)
    for axis in axes:
        slope = np.gradient(smooth, axis=axis)
        change += np.einsum("...c,...c", slope, slope)
    return 0.2 + 0.8 / (1 + change / (2 * change.mean() + np.float32(1e-20)))


@kernel
def primal_dual_step(
    phi: np.ndarray,
    extrapolated: np.ndarray,
    dual: np.ndarray,
    region: np.ndarray,
    edges: np.ndarray,
    pins: np.ndarray,
    smoothness: float,
    shift: float,
) -> tuple[float, int]:
    """One step in place. Returns the mean change of φ at the contour, and the cells that crossed.

    `dual` is p, and `extrapolated` is φ carried on by its last change. At a pin, φ may not be
    less sure than the region term: −1 pins a cell inside, and 1 outside.
    """
    depth, rows, columns = phi.shape
    tau, mu, offset = np.float32(TIME_STEP), np.float32(smoothness), np.float32(shift)
    sigma = np.float32(1 / (TIME_STEP * (12 if depth > 1 else 8)))
    for z in range(depth):
        for y in range(rows):
            here, below = extrapolated[z, y], extrapolated[z, min(y + 1, rows - 1)]
            behind = extrapolated[min(z + 1, depth - 1), y]
            pz, py, px, g = dual[0, z, y], dual[1, z, y], dual[2, z, y], edges[z, y]
            for x in range(columns - 1):
                px[x] += sigma * (here[x + 1] - here[x])
            for x in range(columns):
                a, b = pz[x] + sigma * (behind[x] - here[x]), py[x] + sigma * (below[x] - here[x])
                length = np.sqrt(a * a + b * b + px[x] * px[x]) + np.float32(1e-9)
                shrink = min(np.float32(1), mu * g[x] / length)
                pz[x], py[x], px[x] = a * shrink, b * shrink, px[x] * shrink
    moved, near, crossed = np.float32(0), 0, 0
    pull = np.empty(columns, np.float32)
    for z in range(depth):
        for y in range(rows):
            pz, py, px = dual[0, z, y], dual[1, z, y], dual[2, z, y]
            # The last p along each axis is always zero, so index −1 serves for the first.
            front, above = dual[0, z - 1, y], dual[1, z, y - 1]
            pull[0] = px[0]
            for x in range(columns - 1):
                pull[x + 1] = px[x + 1] - px[x]
            row, next_row, f, pin = phi[z, y], extrapolated[z, y], region[z, y], pins[z, y]
            for x in range(columns):
                divergence = pull[x] + pz[x] - front[x] + py[x] - above[x]
                old = row[x]
                new = (old + tau * (divergence + f[x] - offset)) / (np.float32(1) + tau)
                new = f[x] if pin[x] * (f[x] - new) > 0 else new
                row[x], next_row[x] = new, new + new - old
                close = abs(new) < _NEAR or (new < 0) != (f[x] < offset)
                moved += abs(new - old) if close else np.float32(0)
                near += close
                crossed += (new < 0) != (old < 0)
    return float(moved) / max(near, 1), crossed


@kernel
def energy_terms(
    phi: np.ndarray, region: np.ndarray, edges: np.ndarray, shift: float
) -> tuple[float, float, int]:
    """In cells: the cost of those on the wrong side of f, the g-weighted length, and the area."""
    depth, rows, columns = phi.shape
    misfit, length, area = 0.0, 0.0, 0
    for z in range(depth):
        for y in range(rows):
            here, below = phi[z, y], phi[z, min(y + 1, rows - 1)]
            behind, f, g = phi[min(z + 1, depth - 1), y], region[z, y], edges[z, y]
            row_misfit, row_length = np.float32(0), np.float32(0)
            for x in range(columns):
                inside, cost = here[x] < 0, f[x] - np.float32(shift)
                row_misfit += max(cost if inside else -cost, np.float32(0))
                faces = np.float32(inside != (below[x] < 0)) + np.float32(inside != (behind[x] < 0))
                faces += np.float32(inside != (here[min(x + 1, columns - 1)] < 0))
                row_length += g[x] * np.sqrt(faces)
                area += inside
            misfit += float(row_misfit)
            length += float(row_length)
    return misfit, length, area
