"""Write the README's small pictures in docs/pictures/, from those that the examples have saved in a folder."""

import argparse
from pathlib import Path

from PIL import Image, ImageOps

GALLERY = Path(__file__).parent.parent / "docs/pictures"
SIZE, COLOURS = (520, 260), 128
PARTS = {
    "beam.png": (0, 0, 1, 0.6),
    "conductivity.png": (0, 0, 0.665, 1),
    "crystal.png": (0, 0, 0.672, 1),
    "dask_rows.png": (0, 0, 1, 1),
    "gat.png": (0, 0, 1, 1),
    "gcn.png": (0, 0, 1, 1),
    "hologram.png": (0.282, 0, 0.758, 1),
    "lens.png": (0, 0, 0.578, 0.66),
    "random_field.png": (0.5, 0, 1, 1),
    "rates.png": (0, 0, 1, 0.667),
    "spin_chain.png": (0, 0, 0.625, 0.5),
    "wrapped_phase.png": (0, 0, 1, 1),
}
"""What is shown of each: its left, top, right and bottom, as shares of the whole."""


def shrunk(picture: Image.Image, part: tuple[float, float, float, float]) -> Image.Image:
    left, top, right, bottom = (round(share * side) for share, side in zip(part, picture.size * 2))
    cut = picture.convert("RGB").crop((left, top, right, bottom))
    return ImageOps.pad(cut, SIZE, Image.Resampling.LANCZOS, "white").quantize(COLOURS, kmeans=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a picture that it lacks stays as it is")
    folder = parser.parse_args().folder
    for name, part in PARTS.items():
        if (folder / name).exists():
            shrunk(Image.open(folder / name), part).save(GALLERY / name, optimize=True)
            print(f"{name}: {(GALLERY / name).stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
