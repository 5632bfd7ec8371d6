"""The plugin's operators. Each collects input, calls the public function of its name, and shows the result."""

from fiftyone_fairness.operators.auditing import Compare, DeleteAudit, RenameAudit, RerunAudit
from fiftyone_fairness.operators.discovering import ApplySlice, Discover, KeepSlice, MeasureConditions
from fiftyone_fairness.operators.evaluating import Evaluate, EvaluatePairs
from fiftyone_fairness.operators.fixes import ChooseThreshold, Export, Similar
from fiftyone_fairness.operators.gating import Check, WriteReport
from fiftyone_fairness.operators.importing import AddAttributes, ImportPredictions
from fiftyone_fairness.operators.inference import ApplyClassifier, ApplyClip, ApplyDetector, ApplySegmenter
from fiftyone_fairness.operators.loading import ImportDataset, LoadCoco, LoadFacet, LoadPairs, LoadTable
from fiftyone_fairness.operators.planning import AuditPlan, DeletePlan, ExportPlan, ExtendPlan, PlanLabels, ShowPlan
from fiftyone_fairness.operators.suites import DeleteSuite, RunSuite, SaveSuite

OPERATORS = (
    LoadFacet,
    LoadCoco,
    LoadTable,
    LoadPairs,
    ImportDataset,
    AddAttributes,
    ImportPredictions,
    ApplyDetector,
    ApplyClassifier,
    ApplyClip,
    ApplySegmenter,
    Evaluate,
    EvaluatePairs,
    MeasureConditions,
    Discover,
    KeepSlice,
    ApplySlice,
    Compare,
    Check,
    WriteReport,
    ChooseThreshold,
    Export,
    Similar,
    PlanLabels,
    ShowPlan,
    ExportPlan,
    AuditPlan,
    ExtendPlan,
    DeletePlan,
    SaveSuite,
    RunSuite,
    DeleteSuite,
    RerunAudit,
    RenameAudit,
    DeleteAudit,
)
