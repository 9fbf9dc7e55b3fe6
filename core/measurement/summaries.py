"""Tables of measurements from several images: joined into one, or summed up for each image."""

from collections.abc import Mapping

import pandas as pd

from core.imaging.image import MILLIMETRES
from core.measurement.columns import NUCLEAR, POWERS, feature_columns, split_title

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
    """One row for each image: the mean, standard error and worst of each nuclear feature.

    Volumes have no nuclear features, so all their measurements are summed up instead.
    """
    features = feature_columns(table.columns)
    if "concavity" in features and "sphericity" not in features:
        features = [title for key in NUCLEAR for title in features if split_title(title)[0] == key]
    images = table["image"] if "image" in table else pd.Series("", table.index)
    groups = table[features].groupby(images, sort=False)
    largest = table[features].where(groups.rank(method="first", ascending=False) <= _WORST)
    summary = pd.concat(
        [
            groups.size().rename("objects"),
            groups.mean().add_prefix("mean "),
            groups.sem().add_prefix("SE "),
            largest.groupby(images, sort=False).mean().add_prefix("worst "),
        ],
        axis=1,
    )
    return summary.reset_index(drop="image" not in table)


def _in_unit(table: pd.DataFrame, unit: str) -> pd.DataFrame:
    columns = {}
    for title, values in table.items():
        name, own = split_title(str(title))
        length = own.rstrip("²³")
        if length in MILLIMETRES and length != unit:
            power = POWERS.index(own[len(length) :], 1)
            title = f"{name} ({unit}{POWERS[power]})"
            values = values * (MILLIMETRES[length] / MILLIMETRES[unit]) ** power
        columns[title] = values
    return pd.DataFrame(columns)
