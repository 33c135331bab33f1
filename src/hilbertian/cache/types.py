"""The name under which each class is stored. A name is part of the format, and a class may move."""

from hilbertian.encoders.registry import ENCODERS

TYPES = ENCODERS | {
    "model": "hilbertian.model.trained:Trained",
    "read_plan": "hilbertian.readers.plan:ReadPlan",
    "samples": "hilbertian.readers.samples:Samples",
    "skipped": "hilbertian.readers.samples:Skipped",
    "photo": "hilbertian.readers.images.photos:Photo",
    "points": "hilbertian.readers.points.files:Points",
    "importance": "hilbertian.evaluation.results:Importance",
    "novelty": "hilbertian.model.novelty:Novelty",
    "predictor": "hilbertian.learning.predictor:Predictor",
    "member": "hilbertian.learning.predictor:Member",
    "distance": "hilbertian.learning.distance:Distance",
    "calibration": "hilbertian.learning.calibration:Calibration",
    "point_sets": "hilbertian.encoders.points:PointSets",
    "view": "hilbertian.model.trained:View",
    "preparation": "hilbertian.learning.preparation:Preparation",
    "additive_features": "hilbertian.learning.additive.features:Features",
    "additive_machine": "hilbertian.learning.additive.machine:AdditiveMachine",
    "kernel_machine": "hilbertian.learning.kernel_machine:KernelMachine",
    "linear_machine": "hilbertian.learning.linear.machine:LinearMachine",
    "method": "hilbertian.learning.method:Method",
    "baseline_key": "hilbertian.evaluation.keys:BaselineKey",
    "view_key": "hilbertian.evaluation.keys:ViewKey",
    "procedure_key": "hilbertian.evaluation.keys:ProcedureKey",
    "selected": "hilbertian.evaluation.results:Selected",
    "comparison": "hilbertian.evaluation.comparison:Comparison",
    "method_result": "hilbertian.evaluation.comparison:MethodResult",
    "cohort": "hilbertian.evaluation.comparison:Cohort",
    "estimate": "hilbertian.evaluation.statistics:Estimate",
    "difference": "hilbertian.evaluation.statistics:Difference",
    "confounder": "hilbertian.evaluation.checks.confounders:Confounder",
    "added_signal": "hilbertian.evaluation.checks.added:Added",
}
NAMES = {place: name for name, place in TYPES.items()}
