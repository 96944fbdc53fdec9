"""The steps of every diagnosis."""

from dataclasses import replace

from fitdoctor.diagnosis import explain, gate
from fitdoctor.diagnosis.actions import rank
from fitdoctor.diagnosis.checks import run_checks
from fitdoctor.diagnosis.examination import Examination, examine_each, examine_whole
from fitdoctor.diagnosis.observed import EarlierRuns, Priority, Suggestion
from fitdoctor.diagnosis.refits import TriedAdvice
from fitdoctor.diagnosis.stopping import stop_of
from fitdoctor.diagnosis.tuning.advice import from_the_best, next_run, tuned
from fitdoctor.diagnosis.tuning.trials import THIS_RUN, trials_of
from fitdoctor.runs.experiment import Experiment
from fitdoctor.runs.seeds import Seeds
from fitdoctor.schemas.diagnosis import Diagnosis


def assess(experiment: Experiment) -> Diagnosis:
    # Can the numbers be believed, and where do they stand?
    wholes, sequence = _examine(experiment)
    trials = trials_of(experiment.runs, wholes)
    if experiment.judges_best:
        best = next(seeds for seeds in experiment.runs if (seeds.name or THIS_RUN) == trials.best.name)
        experiment, wholes = replace(experiment, compared=[best]), {best: trials.best.examined}
    examined = wholes[experiment.compared[-1]]
    observed, fault, judgement = examined.observed, examined.fault, examined.judgement
    observed.experiment, observed.sequence = experiment, sequence or observed.sequence
    findings = run_checks(observed, judgement)
    if fault and fault.warning:
        findings[fault.warning] = fault.finding
    passage = gate.decide(observed, judgement, findings)

    stop = stop_of(observed.run, fault) if observed.run else None

    # What would help? Any change starts from the best run, which need not be the one that is judged.
    has_table = len(experiment.runs) > 1 and bool(trials.varied or observed.run or not experiment.is_sequence)
    table = trials.table() if has_table else None
    if len(experiment.runs) > 1 and not trials.varied and not experiment.is_sequence:
        # Runs that merely share a file may be of other tasks.
        trials = trials_of(experiment.compared, wholes)
    start, family = trials.best, observed.criteria.family
    objections = gate.objections_to_shipping(passage, findings)
    suggestions = [suggestion for finding in findings.values() for suggestion in finding.candidates]
    own = list(examined.suggestions())
    if stop:
        own = [each for each in own if not each.is_same_run]
        own += [Suggestion("stop_early", Priority.DOUBT, stop.message, "Stop it now")] * (not fault)
    is_tuning = experiment.is_sequence or bool(trials.varied)
    if experiment.refits:
        tried = TriedAdvice(experiment.refits, observed.criteria.scale)
        advice = rank(tried.suggestions([*suggestions, *own]), family, may_ship=not objections)
        proposal = tried.next_run()
    elif start.examined is examined:
        changes = tuned(own, trials, family, is_tuning)
        advice = rank([*suggestions, *changes], family, may_ship=not objections, rows=experiment.rows)
        proposal = next_run(advice.actions, start, family)
    else:
        ranked = rank(tuned(start.examined.suggestions(), trials, family, is_tuning), family, rows=experiment.rows)
        proposal = next_run(ranked.actions, start, family)
        own = list(from_the_best(own, ranked, proposal, trials))
        advice = rank([*suggestions, *own], family, may_ship=not objections, rows=experiment.rows)

    # Words come last, and nothing above reads them.
    observed.first_action = next(iter(advice.actions), None)
    explanation = fault.explanation if fault else observed.explanation(judgement)
    tuning = {"next_run": proposal, "experiment": table, "stop": stop}
    return explain.answer(examined.run, observed, judgement, findings, passage, advice, explanation, objections, tuning)


def _examine(experiment: Experiment) -> tuple[dict[Seeds, Examination], EarlierRuns | None]:
    if not experiment.is_sequence:
        return {seeds: examine_whole(seeds.name, examine_each(seeds)) for seeds in experiment.compared}, None
    # The statistics of a comparison are no part of an ordinary diagnosis, nor of its start.
    from fitdoctor.diagnosis.comparing import examine_sequence

    wholes, sequence = examine_sequence(experiment)
    return dict(zip(experiment.compared, wholes, strict=True)), sequence
