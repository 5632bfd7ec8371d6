"""The plugin's operators. Each collects input, calls the public function of its name, and shows the result."""

from fiftyone_fairness.operators.auditing import Compare, DeleteAudit, Evaluate, RenameAudit, RerunAudit
from fiftyone_fairness.operators.importing import AddAttributes, ImportPredictions
from fiftyone_fairness.operators.inference import ApplyClip, ApplyDetector
from fiftyone_fairness.operators.loading import LoadCoco, LoadFacet, LoadTable

OPERATORS = (
    LoadFacet,
    LoadCoco,
    LoadTable,
    AddAttributes,
    ImportPredictions,
    ApplyDetector,
    ApplyClip,
    Evaluate,
    Compare,
    RerunAudit,
    RenameAudit,
    DeleteAudit,
)
