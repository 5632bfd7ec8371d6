"""Find out for whom a vision model works worse, how sure that is, and who it missed.

FiftyOne runs this file under a name of its own when it loads the plugin, so it imports nothing of the package until
a name is asked for.
"""

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fiftyone_fairness.analysis.evidence.biometrics import BiometricSummary, VerificationReport, biometric_summary
    from fiftyone_fairness.analysis.evidence.classes import ClassReport
    from fiftyone_fairness.analysis.evidence.parity import Parity
    from fiftyone_fairness.analysis.exhibits import Exhibit
    from fiftyone_fairness.analysis.results import Estimate, Gap
    from fiftyone_fairness.api.audit import Audit
    from fiftyone_fairness.api.checking import check, run_check
    from fiftyone_fairness.api.comparison import Comparison, compare
    from fiftyone_fairness.api.datasets.app import launch_app
    from fiftyone_fairness.api.datasets.audits import delete_audit, list_audits, load_audit, rename_audit, rerun_audit
    from fiftyone_fairness.api.datasets.classifying import apply_classifier
    from fiftyone_fairness.api.datasets.collecting import similar
    from fiftyone_fairness.api.datasets.conditions import measure_conditions
    from fiftyone_fairness.api.datasets.evaluation import evaluate
    from fiftyone_fairness.api.datasets.importing import import_predictions
    from fiftyone_fairness.api.datasets.inference import apply_clip, apply_detector
    from fiftyone_fairness.api.datasets.joining import add_attributes
    from fiftyone_fairness.api.datasets.label_formats import import_dataset
    from fiftyone_fairness.api.datasets.labelling import delete_plan
    from fiftyone_fairness.api.datasets.loading import load_coco, load_facet, load_table
    from fiftyone_fairness.api.datasets.pairs import load_pairs
    from fiftyone_fairness.api.datasets.segmenting import apply_segmenter
    from fiftyone_fairness.api.datasets.slices import apply_slice, load_discovery
    from fiftyone_fairness.api.datasets.suites import SuiteResult, delete_suite, list_suites, run_suite, save_suite
    from fiftyone_fairness.api.discovery.keeping import keep_slice
    from fiftyone_fairness.api.discovery.result import Discovery
    from fiftyone_fairness.api.discovery.searching import discover
    from fiftyone_fairness.api.files.evaluation import evaluate_files
    from fiftyone_fairness.api.files.opening import open_audit
    from fiftyone_fairness.api.fixes.choosing import ThresholdChoice, choose_threshold
    from fiftyone_fairness.api.plans.plan import LabelPlan, load_plan, open_plan, plan_labels
    from fiftyone_fairness.api.reporting import write_report
    from fiftyone_fairness.api.tables import evaluate_table
    from fiftyone_fairness.api.training.meter import Meter
    from fiftyone_fairness.api.training.validations import ValidationAudits, audit_validations
    from fiftyone_fairness.api.training.versions import SideBySide, side_by_side
    from fiftyone_fairness.api.verification import evaluate_pairs
    from fiftyone_fairness.checks.engine.results import CheckReport, CheckResult
    from fiftyone_fairness.errors import FairnessError, FairnessWarning
    from fiftyone_fairness.evaluators.shared.workflow import Workflow

__version__ = "0.3.0"
__all__ = [
    "Audit",
    "BiometricSummary",
    "CheckReport",
    "CheckResult",
    "ClassReport",
    "Comparison",
    "Discovery",
    "Estimate",
    "Exhibit",
    "FairnessError",
    "FairnessWarning",
    "Gap",
    "LabelPlan",
    "Meter",
    "Parity",
    "SideBySide",
    "SuiteResult",
    "ThresholdChoice",
    "ValidationAudits",
    "VerificationReport",
    "Workflow",
    "add_attributes",
    "apply_classifier",
    "apply_clip",
    "apply_detector",
    "apply_segmenter",
    "apply_slice",
    "audit_validations",
    "biometric_summary",
    "check",
    "choose_threshold",
    "compare",
    "delete_audit",
    "delete_plan",
    "delete_suite",
    "discover",
    "evaluate",
    "evaluate_files",
    "evaluate_pairs",
    "evaluate_table",
    "import_dataset",
    "import_predictions",
    "keep_slice",
    "launch_app",
    "list_audits",
    "list_suites",
    "load_audit",
    "load_coco",
    "load_discovery",
    "load_facet",
    "load_pairs",
    "load_plan",
    "load_table",
    "measure_conditions",
    "open_audit",
    "open_plan",
    "plan_labels",
    "rename_audit",
    "rerun_audit",
    "run_check",
    "run_suite",
    "save_suite",
    "side_by_side",
    "similar",
    "write_report",
]

_PACKAGE = "fiftyone_fairness"
_MODULES = {
    "analysis.evidence.biometrics": ("BiometricSummary", "VerificationReport", "biometric_summary"),
    "analysis.evidence.classes": ("ClassReport",),
    "analysis.exhibits": ("Exhibit",),
    "analysis.evidence.parity": ("Parity",),
    "analysis.results": ("Estimate", "Gap"),
    "api.datasets.app": ("launch_app",),
    "api.audit": ("Audit",),
    "api.datasets.audits": ("delete_audit", "list_audits", "load_audit", "rename_audit", "rerun_audit"),
    "api.checking": ("check", "run_check"),
    "api.comparison": ("Comparison", "compare"),
    "api.datasets.conditions": ("measure_conditions",),
    "api.datasets.evaluation": ("evaluate",),
    "api.datasets.pairs": ("load_pairs",),
    "api.datasets.importing": ("import_predictions",),
    "api.datasets.classifying": ("apply_classifier",),
    "api.datasets.inference": ("apply_clip", "apply_detector"),
    "api.datasets.segmenting": ("apply_segmenter",),
    "api.datasets.joining": ("add_attributes",),
    "api.datasets.label_formats": ("import_dataset",),
    "api.datasets.loading": ("load_coco", "load_facet", "load_table"),
    "api.files.evaluation": ("evaluate_files",),
    "api.files.opening": ("open_audit",),
    "api.datasets.labelling": ("delete_plan",),
    "api.plans.plan": ("LabelPlan", "load_plan", "open_plan", "plan_labels"),
    "api.datasets.slices": ("apply_slice", "load_discovery"),
    "api.discovery.keeping": ("keep_slice",),
    "api.discovery.result": ("Discovery",),
    "api.discovery.searching": ("discover",),
    "api.reporting": ("write_report",),
    "api.datasets.suites": ("SuiteResult", "delete_suite", "list_suites", "run_suite", "save_suite"),
    "api.tables": ("evaluate_table",),
    "api.training.meter": ("Meter",),
    "api.training.validations": ("ValidationAudits", "audit_validations"),
    "api.training.versions": ("SideBySide", "side_by_side"),
    "api.verification": ("evaluate_pairs",),
    "checks.engine.results": ("CheckReport", "CheckResult"),
    "api.fixes.choosing": ("ThresholdChoice", "choose_threshold"),
    "api.datasets.collecting": ("similar",),
    "errors": ("FairnessError", "FairnessWarning"),
    "evaluators.shared.workflow": ("Workflow",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(_import(module), name)
    raise AttributeError(f"module {_PACKAGE!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])


def register(plugin: Any) -> None:
    """Register the operators and the panel. FiftyOne calls this."""
    for operator in (*_import("operators").OPERATORS, _import("panels.disparity").DisparityPanel):
        plugin.register(operator)


def _import(module: str) -> Any:
    """Import a part of the package. A plugin folder that was never installed stands in for it."""
    if _PACKAGE not in sys.modules and (_is_whole_copy() or importlib.util.find_spec(_PACKAGE) is None):
        spec = importlib.util.spec_from_file_location(_PACKAGE, __file__)
        assert spec is not None and spec.loader is not None
        sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[_PACKAGE])
    return importlib.import_module(f"{_PACKAGE}.{module}")


def _is_whole_copy() -> bool:
    """Whether the code lies beside this file. If so it runs, so that it is the same version as the panel's script."""
    return (Path(__file__).parent / "operators").is_dir()
