"""Tables of measurements from several images: joined into one, or summed up for each image."""

from collections.abc import Mapping

import pandas as pd

from core.imaging.image import MILLIMETRES
from core.imaging.stains import DENSITIES, OD
from core.measurement.columns import LAYER, NUCLEAR, feature_columns, split_title, unit_factor

_AVERAGED = ("mean ", "integrated ", "ring ", "ratio to ring ", "speed ", f"{LAYER} ")
_WORST = 3  # how many of the largest values make the worst


def combine(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table, with each image's name in a first column and lengths in the first one's unit.

    Sizes in pixels cannot be converted, and so keep columns of their own.
    """
    filled = {name: table for name, table in tables.items() if len(table)} or tables
    units = (split_title(title)[1] for table in filled.values() for title in table)
    unit = next((unit for unit in units if unit in MILLIMETRES), "mm")
    parts = [_in_unit(table, unit).assign(image=name) for name, table in filled.items()]
    joined = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame({"image": []})
    return joined[["image", *joined.columns.drop("image")]]


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each image: the objects of each class, mean intensities, and nuclear features.

    Each of those has its mean, standard error and worst. Volumes have no nuclear features, so all
    their measurements are summed up instead. Each layer has a row of its own.
    """
    if LAYER in table and len(table):
        layers = table.drop(columns=LAYER).groupby(table[LAYER].fillna(1).astype(int))
        rows = pd.concat({layer: summarise(part) for layer, part in layers}, names=[LAYER])
        return rows.reset_index(LAYER).reset_index(drop=True)
    features = every = feature_columns(table.columns)
    if "concavity" in features and "sphericity" not in features:
        features = [title for key in NUCLEAR for title in features if split_title(title)[0] == key]
    images = table["image"] if "image" in table else pd.Series("", table.index)
    groups = table[features].groupby(images, sort=False)
    largest = table[features].where(groups.rank(method="first", ascending=False) <= _WORST)
    summary = pd.concat(
        [
            _counts(table, images),
            table[[t for t in every if t.startswith(_AVERAGED)]].groupby(images, sort=False).mean(),
            groups.mean().add_prefix("mean "),
            groups.sem().add_prefix("SE "),
            largest.groupby(images, sort=False).mean().add_prefix("worst "),
        ],
        axis=1,
    )
    return summary.loc[:, ~summary.columns.duplicated()].reset_index(drop="image" not in table)


def _counts(table: pd.DataFrame, images: pd.Series) -> pd.DataFrame:
    """A track counts once."""
    owners = table["label"] if "frame" in table else range(len(table))
    is_first = ~pd.DataFrame({"image": images, "owner": owners}).duplicated()
    classes = table.get("class", pd.Series("", table.index))[is_first].fillna("")
    counts = {"objects": classes.groupby(images[is_first], sort=False).size()}
    for name in sorted(set(classes) - {""}, key=str):
        counts[f"count {name}"] = (classes == name).groupby(images[is_first], sort=False).sum()
        counts[f"share {name} (%)"] = 100 * counts[f"count {name}"] / counts["objects"]
    return pd.DataFrame(counts)


def _in_unit(table: pd.DataFrame, unit: str) -> pd.DataFrame:
    columns = {}
    for title, values in table.items():
        name, own = split_title(str(title))
        wanted = unit + own.removeprefix(own.partition("/")[0].rstrip("²³"))
        wanted = OD if own in DENSITIES else wanted
        if wanted != own and (factor := unit_factor(own, wanted)):
            title, values = f"{name} ({wanted})", values * factor
        columns[title] = values
    return pd.DataFrame(columns)
