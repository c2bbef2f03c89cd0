"""The example configs that come with the package."""

from pathlib import Path


def examples() -> dict[str, Path]:
    """The example configs' paths by name. A wheel holds a copy of the repository's folder."""
    here = Path(__file__).parent
    folder = here / "examples" if (here / "examples").is_dir() else here.parents[1] / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}
