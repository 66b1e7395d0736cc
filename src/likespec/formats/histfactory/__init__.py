"""HistFactory JSON: the workspaces of pyhf."""

from likespec.formats.histfactory.reading import read, recognises
from likespec.formats.histfactory.writing import write
from likespec.hooks import Format

FORMAT = Format("histfactory", recognises, read, write)
