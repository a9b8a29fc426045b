"""A frame's regions, targets and contours: found afresh, or carried along the flow from the last frame's."""

from copy import copy
from dataclasses import dataclass

from salnode.arrays import Array, Bytes, Floats, Ints
from salnode.settings import Settings
from salnode.settings.sections import Contours
from salnode.vision.contours import Traced, carried_contours, energy_contours, fitted_contours
from salnode.vision.cues.extractor import Cues
from salnode.vision.cues.flow import block_shifts
from salnode.vision.cues.planes import Planes
from salnode.vision.importance.carrying import carry_targets
from salnode.vision.importance.heads import head_targets
from salnode.vision.importance.ranking import Ranked, rank_regions
from salnode.vision.importance.scene import Scene
from salnode.vision.importance.targets import TARGET, Targets, find_targets
from salnode.vision.kernels import kernel, signed
from salnode.vision.kernels.records import retyped
from salnode.vision.nn.runtime import Network
from salnode.vision.report import Report
from salnode.vision.segmentation import segment
from salnode.vision.segmentation.cleanup import MAX_REGIONS
from salnode.vision.segmentation.features import to_lab
from salnode.vision.segmentation.propagation import BLOCK_HEIGHT, BLOCK_WIDTH, propagate


@dataclass(slots=True)
class Analysis:
    """Of one frame. It stands for the next ones too, while they show nothing new."""

    image_bgr: Bytes
    lab: Floats
    scene: Scene
    """If this was carried, all but its `open_labels` are of the frame in which the regions were found."""
    ranked: Ranked
    targets: Targets
    report: Report
    traced: Traced | None = None
    earlier: tuple[Traced, Ints] | None = None
    """The contours of the frame that this was carried from, and the `block_shifts` back to it."""

    @classmethod
    def afresh(
        cls, cues: Cues, frame_size: tuple[int, int], settings: Settings, sought: Floats | None, visitors: Array
    ) -> Analysis:
        segments = segment(cues.guided_lab, settings.segmentation, cues.planes.carried)
        scene = Scene(segments, settings.ranking, cues.planes, cues.maps, sought, visitors)
        ranked = rank_regions(scene, settings.weights)
        if settings.ranking.unit == "heads" and "face" in ranked.names:
            targets = head_targets(scene, ranked, cues.heads)
        else:
            targets = find_targets(scene, ranked, settings.tracking.enabled)
        report = Report(frame_size, ranked, segments.labels, segments.geometry.bounds, scene.areas)
        return cls(cues.image_bgr, cues.lab, scene, ranked, targets, report)

    def carried(self, image_bgr: Bytes, flow: Floats) -> Analysis | None:
        """This analysis on the next frame; or `None` if it does not fit that, or rests on more than its colours."""
        planes, (table, members) = self.scene.planes, self.targets
        if not planes.can_be_carried or image_bgr.shape[1] < BLOCK_WIDTH:
            return None
        known = self.lab, self.scene.open_labels, self.ranked.logits, table, members, self.scene.ranking.fixations
        fits, lab, shifts, labels, table, members, pieces = carry(image_bgr, flow, *known)
        if not fits:
            return None
        scene, report = copy(self.scene), Report(self.report.sizes[0], self.ranked, *pieces)
        scene.planes, scene.open_labels = Planes(planes.fitted, carried=True), labels
        targets, earlier = Targets(retyped(table, TARGET), members), self.traced and (self.traced, shifts)
        return Analysis(image_bgr, lab, scene, self.ranked, targets, report, None, earlier)

    def contours(self, network: Network | None, settings: Contours) -> Traced:
        """By the fitted `network` if there is one."""
        if self.traced is None:
            if not network:
                self.traced = energy_contours(self.image_bgr, self.scene, settings)
            elif self.earlier:
                self.traced, self.earlier = carried_contours(*self.earlier, self.lab, settings), None
            else:
                self.traced = fitted_contours(network, self.lab, self.scene, settings)
        return self.traced


@kernel
def carry(
    image_bgr: Bytes,
    flow: Floats,
    before: Floats,
    labels: Ints,
    logits: Floats,
    table: Array,
    members: Bytes,
    needed: int,
) -> tuple[bool, Floats, Ints, Ints, Array, Bytes, tuple[Ints, Ints, Floats, Ints]]:
    """Whether it fits; L*a*b*, `block_shifts`, labels and targets; and what a `Report` takes of the pieces."""
    lab = to_lab(image_bgr, signed(0))
    shifts = block_shifts(flow, len(labels), labels.shape[1], BLOCK_HEIGHT, BLOCK_WIDTH)
    labels, pieces = propagate(labels, before, lab, shifts)
    table, members, fits = carry_targets(table, members, logits, pieces, needed)
    fits &= len(pieces.source) <= MAX_REGIONS
    regions = pieces.labels, pieces.geometry.bounds, pieces.areas, pieces.source
    return fits, lab, shifts, labels, table, members, regions
