"""The report: one HTML file that needs no script, font or network."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from raybench._analysis.breakage import Breakage, ClassDrop, breakage, class_drops
from raybench._analysis.commands import Command
from raybench._analysis.curves import Curve, panels
from raybench._analysis.decision import USUAL_LEVEL, Decision
from raybench._analysis.examples import examples_command
from raybench._analysis.pairs import Pair
from raybench._analysis.replies import transcripts
from raybench._analysis.results import Results
from raybench._report import provenance, wording
from raybench._report.cautions import cautions, unfinished
from raybench._report.charts import charts, model_styles
from raybench._report.page import findings, sections
from raybench._report.page.patterns import pattern_tables
from raybench._report.page.side_by_side import side_by_side_tables
from raybench._report.page.svg import chart_svg, marker_svg, themed
from raybench._report.table import Table
from raybench._report.tables.agreement import agreement_tables
from raybench._report.tables.recipes import recipe_tables
from raybench._report.tables.remedies import remedy_tables, rewrite_tables
from raybench._report.tables.scores import expected_drop_tables, usage_note
from raybench._report.tables.summaries import wide_table
from raybench._report.verdict.advice import TO_LABEL, review_command, verdicts
from raybench._report.verdict.real_messages import changed_messages
from raybench._wording import counted

EXAMPLES = 4
_THREADS = 2


@dataclass(frozen=True)
class Diagnosis:
    """What typos did to one model at one level."""

    curve: Curve
    level: float
    classes: list[ClassDrop]
    breakage: Breakage
    patterns: list[Table]
    #: The command that lists all its broken examples.
    command: Command | None


@dataclass(frozen=True)
class Explanation:
    """Why the models of one ranking fail."""

    curves: list[Curve]
    level: float
    #: Empty if there is only one model.
    side_by_side: list[Table]
    #: Of the leader, and of the best model that is only tested.
    diagnoses: list[Diagnosis]


def html_report(results: Results, at: float | None = None) -> str:
    """`at` is the level of the verdict. By default, it is the user's own or the one near 10."""
    # The page needs every interval, and NumPy resamples on several cores.
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(lambda curve: list(map(curve.at, curve.points)), results.curves))
    found, plan, answers = results.curves, results.plan, verdicts(results, at)
    decided = [verdict.decision for verdict in answers]
    explanations = [_explanation(results, decision) for decision in decided]
    template = _environment().get_template("page.html")
    return template.render(
        plan=plan,
        finished=len(results.all) - len(results.unfinished),
        seeds=found[0].seeds,
        styles=model_styles(curve.name.model for curve in found),
        verdicts=answers,
        unfinished=unfinished(results),
        cautions=cautions(results),
        charts=charts(results),
        tables=[
            *map(wide_table, panels(found)),
            *expected_drop_tables(results, found),
            *recipe_tables(results),
        ],
        remedies=[table for decision in decided for table in remedy_tables(decision)],
        rewrites=list(rewrite_tables(results, found)),
        changed=list(changed_messages(results, found)),
        to_label=(TO_LABEL, review_command(results)),
        decided=decided,
        curves=found,
        agreements=list(agreement_tables(found)),
        heat_maps=list(sections.heat_maps(found)),
        paper=list(sections.paper_tables(found)),
        tokens=list(sections.token_tables(found)),
        transcripts=transcripts(results),
        explanations=explanations,
        diagnoses=[diagnosis for found in explanations for diagnosis in found.diagnoses],
        at_command=_at_command(results, decided[0]),
        job=provenance.job_yaml(plan),
        facts={
            "Data": list(provenance.data_facts(plan)),
            "Models": list(provenance.model_facts(plan)),
            "Environment": list(provenance.software_facts(results)),
        },
    )


def _explanation(results: Results, decision: Decision) -> Explanation:
    """Each model is taken without a defence if the job has that, so that typos show as typed."""
    by_name = {curve.name: curve for curve in decision.curves}
    ranked = [standing.curve for standing in decision.ranking.standings]
    ranked = [by_name.get(curve.name.undefended, curve) for curve in ranked]
    level = decision.curves[0].nearest_level(decision.level or USUAL_LEVEL)
    pairs = {curve: pair for curve in ranked if (pair := Pair.of(results, curve, level))}
    has_rivals = len(pairs) > 1
    named = {wording.label(curve, ranked): pair for curve, pair in pairs.items()}
    # The best model that is only tested may be the one in service.
    subjects = ranked[:1] + [curve for curve in ranked if not curve.trained][:1]
    diagnoses = [
        Diagnosis(
            curve,
            level,
            class_drops(pair, curve),
            breakage(pair, EXAMPLES),
            list(pattern_tables(pair, curve, by_aspect=not has_rivals)),
            examples_command(results, pair.noisy.cell),
        )
        for curve, pair in pairs.items()
        if curve in subjects
    ]
    tables = list(side_by_side_tables(named)) if has_rivals else []
    return Explanation(list(pairs), level, tables, diagnoses)


def _at_command(results: Results, decision: Decision) -> Command | None:
    """With a level that the job reaches, for the reader to replace."""
    levels = decision.curves[0].points
    other = next((k for k in levels if k and k != decision.level), decision.level)
    return results.command("report", {"--at": f"{other:g}", "-o": "report.html"})


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        wording=wording,
        findings=findings,
        counted=counted,
        usage_note=usage_note,
        chart_svg=chart_svg,
        marker_svg=marker_svg,
    )
    environment.filters.update(
        themed=themed, level="{:g}".format, score="{:z.3f}".format, count="{:,}".format
    )
    return environment
