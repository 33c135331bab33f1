# Raw data → features → Gram matrices → cross-validation → tables, report and models.

from snakemake.utils import min_version

min_version("9.27")

from hilbertian.cache.keys import CACHE_STAGES
from hilbertian.workflow.ending import print_failures, print_verdict
from hilbertian.workflow.run import Run

# Checks the config, plans the graph of steps, and deals those into jobs by their cost.
experiment = Run(workflow, config, module=workflow.snakefile != workflow.main_snakefile)
WORK, RESULTS, LOGS = experiment.work, experiment.results, experiment.results / "logs"
ENVIRONMENT = "../../envs/hilbertian.yaml"


wildcard_constraints:
    dataset=r"[\w-]+",
    name=r"[\w.-]+",


include: "workflow/rules/common.smk"
include: "workflow/rules/stages.smk"
include: "workflow/rules/results.smk"


rule all:
    default_target: True
    input:
        PROTOCOLS,
        # Asked for by name: while the tables are current, Snakemake would not miss an entry.
        every(*CACHE_STAGES),
        rules.start.output,
        rules.tables.output,
        rules.report.output,
        rules.publish.output,


experiment.yield_default_target()


onstart:
    experiment.start()


onsuccess:
    if experiment.announces:
        print_verdict(experiment)


onerror:
    if experiment.announces:
        print_failures(experiment)
