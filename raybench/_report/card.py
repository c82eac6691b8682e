"""The model card of an exported set-up: how to use it, what it scored, and how it was made."""

from dataclasses import replace

from jinja2 import Environment, PackageLoader, StrictUndefined

from raybench._analysis.results import Results
from raybench._plan import Shard
from raybench._report import provenance
from raybench._report.cautions import cautions
from raybench._report.formats import as_markdown, markdown_text
from raybench._report.tables.summaries import wide_table
from raybench._report.wording import defense_time, treatment
from raybench._systems.abilities import Instructions
from raybench._wording import listing

_SAMPLE = "An exampel with a typo"


def model_card(
    results: Results, shard: Shard, usage: Instructions | None, defense: Instructions | None
) -> str:
    """`results` are those of one fit and defence, and `shard` is one that it was tested on."""
    found, cell = results.curves, results.all[0].cell
    plan = replace(results.plan, cells=[result.cell for result in results.all])
    fit = plan.fits[cell.fit]
    typos = plan.hardening_typos(fit)
    facts = [*provenance.model_facts(plan), *provenance.recipe_facts(results)]
    facts += provenance.data_facts(plan, notes=False)
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = markdown_text
    return environment.get_template("card.md").render(
        cell=cell,
        fit=fit,
        treatment=treatment(found[0], cell.train_level),
        usage=usage,
        defense=defense,
        corrects=bool(defense and defense.code),
        texts=[_SAMPLE] * len(shard.inputs),
        timing=defense_time(found[0], max(found[0].points)),
        tables=as_markdown(wide_table([curve]) for curve in found),
        cautions=cautions(results),
        noise=typos,
        hardening_levels=typos and listing(map(str, typos.levels)),
        facts=[*facts, *provenance.software_facts(results)],
    )
