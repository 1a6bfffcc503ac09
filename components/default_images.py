"""The default image of each program, by its key in `default_images.yaml`."""

from collections.abc import Mapping
from pathlib import Path

import yaml

DEFAULT_IMAGES: Mapping[str, str] = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
