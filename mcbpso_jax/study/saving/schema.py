"""The structure of result.json. docs/result-format.md describes each field.

A new field or setting needs a default, so that earlier results still open.
"""

from typing import Any, ClassVar

from msgspec import UNSET, UnsetType, field
from msgspec.structs import replace

from mcbpso_jax.evaluation.effort import EarlyStopping
from mcbpso_jax.evaluation.figures import Assessment, ItemLoss, Measures, OperatingPoints, WithIntervals
from mcbpso_jax.forms.trees.knowledge import StudyKnowledge
from mcbpso_jax.methods.front import Subset
from mcbpso_jax.structs import Figure, Struct
from mcbpso_jax.survey import Note, Outcome
from mcbpso_jax.survey.digest import TableDigest


class SavedCosts(Struct, frozen=True):
    names: list[str]
    item: list[float]
    group: list[int]
    group_cost: list[float]
    group_names: list[str]


class SavedStudySettings(Struct, frozen=True, kw_only=True):
    """The settings that a study of any purpose has."""

    objectives: list[str]
    max_items: int | None
    required_items: list[str]
    costs: SavedCosts | None
    budget: float | None
    outer_folds: int
    n_particles: int
    n_iterations: int
    patience: int | None
    seed: int
    devices: int | None
    optimizer: str | None = None
    repeats: int = 1
    per_scale: int | None = None

    @property
    def ranking(self) -> str:
        """The objective that ranks forms."""
        return self.objectives[-1]


class SavedSettings(SavedStudySettings, frozen=True, kw_only=True):
    """Resolved `Settings`. A learner, optimiser or objective of the user's own is only named."""

    method: str
    learner: str | None
    min_sensitivity: float
    min_specificity: float
    confidence: float | None
    literal_crowding: bool | int | None
    n_swarms: int | None
    partition_size: int | None
    smote: str | bool | None
    rules: bool | int
    paper_cut_off: bool = False


class SavedCodebook(Struct, frozen=True):
    columns: list[Any]
    data: list[list[Any]]


class SavedReading(Struct, frozen=True):
    positive: str | None
    exclude: list[str]
    codebook: list[SavedCodebook]
    missing: list[str]
    where: str | None
    weights: str | int | None
    groups: str | int | None
    strata: str | int | None
    subgroups: list[str | int]
    encoding: str | None
    sheet: str | int | None
    blanks: str
    versus: str | None = None
    floor_within: str | None = None
    version: int = 1


class FlowStep(Struct, frozen=True):
    step: str
    rows: int


class TableSummary(Struct, frozen=True, kw_only=True):
    """What a study of any purpose says of its table."""

    rows: int
    items: list[str]
    labels: dict[str, str]
    where: str | None
    weighted: bool
    groups: int | None
    strata: int | None
    reading: SavedReading
    set_aside: dict[str, str]
    flow: list[FlowStep]
    notes: list[Note]
    digest: TableDigest | None = None


class DataSummary(TableSummary, frozen=True, kw_only=True):
    positives: int
    outcome: Outcome


class Change(WithIntervals, frozen=True):
    bounded = ("pauc",)
    pauc: float
    auc: float
    sensitivity: float
    specificity: float
    referred: float


class Rounding(Struct, frozen=True):
    before: Measures
    change: Change


class Member(Subset, frozen=True, kw_only=True):
    """A form's entry in the front. The fields with defaults are those of forms that were added later."""

    id: str
    origin: str
    model: str
    threshold: float
    cut_off: str
    held_out: Measures | None
    note: str | None = None
    estimate: Assessment | UnsetType | None = UNSET
    recalibrated_on: tuple[int, int] | None = None
    source: str | None = None
    refitted: bool | None = None
    usual_total: int | None = None
    rounding: Rounding | UnsetType | None = UNSET
    asked: float | None = None
    group_thresholds: dict[str, float] | None = None
    operating_points: OperatingPoints | None = None
    losses: list[ItemLoss] | None = None
    stopping: EarlyStopping | None = None

    def derived(self, **changes: Any) -> "Member":
        """The entry of another form of these items. What was measured of this one does not carry over."""
        measured = dict.fromkeys(("held_out", "group_thresholds", "operating_points", "losses", "stopping"))
        return replace(self, **measured | {"estimate": UNSET} | changes)


class AtLength(Measures, frozen=True):
    length: int


class AtCost(Measures, frozen=True):
    cost: float


class Comparisons(Struct, frozen=True):
    by_length: list[AtLength]
    by_cost: list[AtCost]
    all_items: Measures
    strongest_items: Measures


class StandIn(Struct, frozen=True):
    item: str
    fit_kept: Figure


class ItemStability(Struct, frozen=True):
    item: str
    on_form: bool
    folds: int
    stand_ins: list[StandIn]


class Tested(Struct, frozen=True):
    pauc: Figure
    threshold: Figure
    sensitivity: Figure
    specificity: Figure


class TestedSubset(Subset, frozen=True, kw_only=True):
    pauc: Figure
    threshold: Figure
    sensitivity: Figure
    specificity: Figure


class FoldTable(Struct, frozen=True):
    rows: int
    cases: int
    evaluations: int
    recommended: int
    front: list[TestedSubset]
    all_items: Tested


class FoldFront(Struct, frozen=True):
    """The search of a fold that only served to set cut-offs."""

    recommended: int
    front: list[Subset]


class Iteration(Struct, frozen=True):
    iteration: int
    evaluations: int
    proposed: int
    front_size: int
    best: dict[str, Figure]


class ItemScore(Struct, frozen=True):
    item: str
    symmetric_uncertainty: float
    score: float


class StudyRecord(Struct, frozen=True, kw_only=True):
    """What the record of a study of any purpose holds."""

    format_version: int
    versions: dict[str, str]
    device: str
    identity: dict[str, Any]
    evaluations: int
    warnings: list[Note]
    recommended: str
    recommendation_rule: str
    exports: list[str] = field(default_factory=list)


class Record(StudyRecord, frozen=True, kw_only=True):
    """All of a screening result but its fitted forms."""

    purpose: ClassVar[str] = "screening"
    settings: SavedSettings
    data: DataSummary
    front: list[Member]
    estimate: Assessment | None
    comparisons: Comparisons | None
    stability: list[ItemStability] | None
    folds: list[FoldTable]
    history: list[Iteration]
    item_scores: list[ItemScore] | None
    knowledge: StudyKnowledge | None
    cut_off_folds: list[FoldFront] = field(default_factory=list)
