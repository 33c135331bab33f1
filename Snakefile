# Raw data → features → Gram matrices → cross-validation → tables, report and models.

from snakemake.utils import min_version

min_version("9.27")

from hilbertian.workflow.ending import print_failures, print_verdict
from hilbertian.workflow.wiring import Wiring

# Checks the config, and names each job's file after a hash of all that decides its content.
plan = Wiring(workflow, config)


include: "workflow/rules/features.smk"
include: "workflow/rules/distances.smk"
include: "workflow/rules/selection.smk"
include: "workflow/rules/results.smk"


rule all:
    default_target: True
    input:
        plan.missing,
        plan.tables,
        plan.report,
        rules.publish.output,


onsuccess:
    if plan.announces:
        print_verdict(plan)


onerror:
    if plan.announces:
        print_failures(plan)
