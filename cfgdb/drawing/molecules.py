"""Molecules as RDKit draws them, in black, over their marks."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdDepictor
from rdkit.Chem.Draw import rdMolDraw2D
from rdkit.Geometry import Point2D

from cfgdb.drawing import svg
from cfgdb.drawing.figure import MIN_PANEL_WIDTH, Panels
from cfgdb.drawing.marks import Marks
from cfgdb.graph import Structure

_BOND_LENGTH = 1.5
"""In RDKit's coordinates, as is the margin."""
_MARGIN = np.array([1.7, 1.1])
_PIXELS_PER_UNIT = 17.0
_MAX_PANEL_SIDE = 560
_PATH = re.compile(r"<path .*?/>", re.DOTALL)
_NEEDLESS = re.compile(
    r" class='[^']*'|fill-rule:evenodd;|;stroke-linecap:butt|;stroke-linejoin:miter"
    r"|;stroke-opacity:1(?![.\d])|\n"
)


def draw(
    molecules: Sequence[Chem.Mol],
    structures: Sequence[Structure],
    marks: Sequence[Marks],
    partners: Mapping[int, int],
) -> Panels:
    """One molecule, or two whose atoms `partners` pairs, at one scale and origin."""
    placed = [Chem.Mol(molecule) for molecule in molecules]
    with rdBase.BlockLogs():
        for molecule in placed:
            rdDepictor.Compute2DCoords(molecule)
        rdDepictor.StraightenDepiction(placed[0])
        if len(placed) == 2 and (core := _core(placed[0], placed[1], partners)):
            rdDepictor.GenerateDepictionMatching2DStructure(placed[1], placed[0], core)
    points = np.vstack([molecule.GetConformer().GetPositions()[:, :2] for molecule in placed])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    extent = np.ptp(points, axis=0) + 2 * _MARGIN
    scale = min(_PIXELS_PER_UNIT, _MAX_PANEL_SIDE / extent.max())
    size = np.maximum(extent * scale, [MIN_PANEL_WIDTH, 70]).astype(int)
    corners = [Point2D(*(centre + sign * size / scale / 2)) for sign in (-1, 1)]
    width, height = size.tolist()
    drawings = []
    for molecule, structure, own_marks in zip(placed, structures, marks, strict=True):
        drawer = _drawer(width, height, corners)
        drawer.DrawMolecule(rdMolDraw2D.PrepareMolForDrawing(molecule, addChiralHs=False))
        drawer.FinishDrawing()
        pixels = [drawer.GetDrawCoords(atom) for atom in range(structure.node_count)]
        halos = _halos([(at.x, at.y) for at in pixels], structure, own_marks, _BOND_LENGTH * scale)
        # RDKit draws letters as paths too, so no text from a SMILES' extension gets through.
        paths = "".join(_PATH.findall(drawer.GetDrawingText()))
        drawings.append(halos + _NEEDLESS.sub("", paths))
    return Panels(drawings, width, height)


def _drawer(width: int, height: int, corners: Sequence[Point2D]) -> rdMolDraw2D.MolDraw2DSVG:
    drawer = rdMolDraw2D.MolDraw2DSVG(width, height)
    style = drawer.drawOptions()
    style.useBWAtomPalette()  # The usual red and blue would be mistaken for marks.
    style.clearBackground = False
    style.prepareMolsBeforeDrawing = False
    style.padding = 0
    style.bondLineWidth = 1.5
    drawer.SetScale(width, height, *corners)
    return drawer


def _core(query: Chem.Mol, hit: Chem.Mol, partners: Mapping[int, int]) -> list[tuple[int, int]]:
    """The largest connected set of paired atoms that can lie alike without bending either."""
    our_rings = {frozenset(ring) for ring in query.GetRingInfo().AtomRings()}
    their_rings = {frozenset(ring) for ring in hit.GetRingInfo().AtomRings()}
    images = {ring: frozenset(partners.get(atom, -1) for atom in ring) for ring in our_rings}
    lost = {atom for ring in our_rings if images[ring] not in their_rings for atom in ring}
    gained = {atom for ring in their_rings - set(images.values()) for atom in ring}
    free = {a for a, b in partners.items() if a not in lost and b not in gained}
    pieces = []
    while free:
        piece = [min(free)]
        free.remove(piece[0])
        for atom in piece:
            for bond in query.GetAtomWithIdx(atom).GetBonds():
                other = bond.GetOtherAtomIdx(atom)
                image = other in free and hit.GetBondBetweenAtoms(partners[atom], partners[other])
                if image and _geometry(image) == _geometry(bond):
                    free.remove(other)
                    piece.append(other)
        pieces.append(piece)
    largest = max(pieces, key=len, default=[])
    return [(atom, partners[atom]) for atom in largest] if len(largest) > 2 else []


def _geometry(bond: Chem.Bond) -> tuple[bool, object]:
    """A triple bond is straight, and a cis bond must not be drawn like a trans one."""
    return bond.GetBondType() == Chem.BondType.TRIPLE, bond.GetStereo()


def _halos(points: Sequence[svg.Point], structure: Structure, marks: Marks, bond: float) -> str:
    ends = structure.ends.tolist()
    bands = []
    for edge, mark in sorted(marks.edges.items()):
        # The band is so wide that a dash of the usual proportions would cover the bond.
        shorter = mark._replace(dashes=tuple(0.35 * length for length in mark.dashes))
        line = svg.segment(*(points[end] for end in ends[edge]))
        bands.append(svg.stroke(line, shorter, 0.36 * bond, opacity=0.6))
    spots = [
        svg.shape(mark.shape, points[atom], 0.32 * bond, **svg.node_paint(mark))
        for atom, mark in sorted(marks.nodes.items())
    ]
    return "".join(bands + spots)
