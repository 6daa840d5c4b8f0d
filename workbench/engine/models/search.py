"""Trying candidates until the budget is spent, and fitting the chosen ones to all rows."""

import warnings
from collections.abc import Sequence

import numpy as np

from workbench.engine.models import families, fitting, metrics
from workbench.engine.models.budget import Budget, Deadline
from workbench.engine.models.encoding import BY_MEANS, FOR_TREES, most_terms
from workbench.engine.models.ensemble import Ensemble, Member
from workbench.engine.models.families import FAMILIES, Candidate, Proposer
from workbench.engine.models.folds import Fold
from workbench.engine.models.lesson import Fitted, Lesson
from workbench.engine.models.problem import Problem, sample_rows
from workbench.engine.models.selection import Choice, Judge, Trial

# Shares of the budget: for one trial, for the trials on a sample, and for the last fits.
TRIAL_SHARE, SAMPLE_SHARE, REFIT_SHARE = 0.2, 0.3, 0.4
# A table is large if the budget holds fewer plain fits than this. Its sample allows that many.
FEWEST_FITS, FITS_OF_A_SAMPLE, FEWEST_SAMPLED = 15, 100, 3000
# Rough seconds that a fit takes before it can be stopped.
SECONDS_TO_START, SECONDS_A_CELL = 0.02, 2e-7
MOST_DENSE_CELLS = 30_000_000
MOST_KEPT_CELLS = 50_000_000
# A last fit is usually quicker than its trial suggests, which also encoded and predicted.
REFIT_OPTIMISM = 1.3
# If the last fits leave more of the budget than this, the search goes on.
SPARE_SHARE = 0.03


class Search:
    """A large table is searched on a sample first, and the best candidates then get all rows."""

    def __init__(
        self,
        problem: Problem,
        folds: Sequence[Fold],
        judge: Judge,
        proposer: Proposer,
        budget: Budget,
    ) -> None:
        self.trials: list[Trial] = []
        self._problem, self._folds, self._judge = problem, folds, judge
        self._proposer, self._budget = proposer, budget
        self._lessons: dict[tuple[int, int, str, bool], Lesson] = {}
        self._last_fits: dict[Trial, Member] = {}
        self._rows = len(folds[-1].train)
        self._is_large = problem.effort * len(folds) > budget.seconds / FEWEST_FITS
        self._is_large &= self._rows > 2 * FEWEST_SAMPLED
        # On a large table the few held-out rows add little, unless they are the latest.
        self._refits = not self._is_large or problem.times is not None or len(folds) > 1
        self._reserve = self._seconds_to_choose = self._reserved_at = 0.0

    def run(self) -> Choice:
        budget = self._budget
        self._search(self._search_sample() if self._is_large else [])
        choice = self._judge.choose(self.trials)
        self._refit(choice)
        while budget.left - self._seconds_to_report() > budget.seconds * SPARE_SHARE:
            count, self._reserve = len(self.trials), self._seconds_to_report()
            self._search([])
            if len(self.trials) == count:
                break
            later = self._judge.choose(self.trials)
            if not self._refit(later):
                # A model whose members have seen all rows beats a slightly better score.
                del self.trials[count:]
                break
            choice = later
        return choice

    def ensemble_of(self, choice: Choice) -> Ensemble:
        members = [self._last_fits[trial] for trial in choice.shares]
        return Ensemble(members, list(choice.shares.values()))

    def _search(self, finalists: list[Candidate]) -> None:
        while size := self._rows_in_time():
            candidate = finalists.pop(0) if finalists else self._propose()
            if candidate is None:
                break
            seconds = self._usable_seconds()
            if not self._is_large:
                seconds = min(seconds, self._budget.seconds * TRIAL_SHARE)
            self._try(candidate, size, seconds)

    def _refit(self, choice: Choice) -> bool:
        """Whether there was time for all members. The others stay as their last fold left them."""
        self._lessons.clear()
        self._budget.stage = "Fitting the best to all rows"
        wanted = {trial: self._seconds_to_refit(trial) for trial in choice.shares}
        lacking = sum(map(bool, wanted.values()))
        pending: dict[Trial, float] = {}
        for trial, needed in wanted.items():
            self._last_fits.setdefault(trial, trial.members[-1])
            if needed and sum(pending.values()) + needed < self._seconds_left() * REFIT_OPTIMISM:
                pending[trial] = needed
        everything = Fold(np.arange(len(self._problem.truth)), np.empty(0, np.int64))
        for trial in list(pending):
            seconds = self._seconds_left() * pending[trial] / sum(pending.values())
            if seconds * 2 > pending.pop(trial):
                candidate = Candidate(trial.candidate.algorithm, trial.settled)
                fitted = self._fit(candidate, everything, len(everything.train), seconds)
                if _is_complete(fitted, trial):
                    self._last_fits[trial] = fitted.member
                    lacking -= 1
        return not lacking

    def _seconds_to_report(self) -> float:
        """The scores need a choice for each block."""
        return len(self.trials[0].losses) * self._seconds_to_choose

    def _seconds_left(self) -> float:
        return self._budget.left - self._seconds_to_report()

    def _search_sample(self) -> list[Candidate]:
        budget = self._budget
        fits = budget.seconds / (self._problem.effort * len(self._folds))
        size = min(max(FEWEST_SAMPLED, int(self._rows * fits / FITS_OF_A_SAMPLE)), self._rows // 2)
        end = budget.spent + budget.left * SAMPLE_SHARE * min(1.0, fits / FEWEST_FITS * 2)
        while not self.trials or (budget.spent < end and budget.tried + 1 < budget.trials):
            if (candidate := self._propose()) is None:
                break
            self._try(candidate, size, budget.seconds * TRIAL_SHARE * SAMPLE_SHARE)
        self._lessons.clear()
        leaders = [trial.candidate for trial in self._leaders().values()]
        if len(self.trials) == 1 and (untried := self._propose()):
            leaders.append(untried)
        # Boosting gains most from more rows, whatever leads on the sample.
        leaders.sort(key=lambda candidate: candidate.algorithm != families.BOOSTING)
        return [families.for_more_rows(it, self._rows / size) for it in leaders[:2]]

    def _leaders(self) -> dict[str, Trial]:
        """The best trial of each family, the best first."""
        leaders: dict[str, Trial] = {}
        for trial in sorted(self.trials, key=lambda trial: trial.losses[-1]):
            leaders.setdefault(trial.candidate.algorithm, trial)
        return leaders

    def _propose(self) -> Candidate | None:
        leaders = self._leaders().items()
        best = {name: (trial.losses[-1], trial.candidate.settings) for name, trial in leaders}
        return self._proposer.propose(best)

    def _usable_seconds(self) -> float:
        """What a trial may take, so that it and those chosen so far can still be fitted again."""
        again = self._refits * self._growth() / len(self._folds)
        return (self._budget.left - self._reserve) / (1 + again)

    def _rows_in_time(self) -> int:
        """How many rows the next trial can start on, or 0 if the search is over."""
        if not self.trials:
            return self._rows
        seconds = self._usable_seconds() / len(self._folds) - SECONDS_TO_START
        rows = min(seconds / (self._problem.values.shape[1] * SECONDS_A_CELL), self._rows)
        is_enough = rows >= min(self._rows, FEWEST_SAMPLED)
        return int(rows) if is_enough and self._budget.tried < self._budget.trials else 0

    def _growth(self) -> float:
        rows = np.mean([len(fold.train) for fold in self._folds])
        return float(len(self._problem.truth) / rows)

    def _seconds_to_refit(self, trial: Trial) -> float:
        is_refitted = self._refits and trial.rows == self._rows and trial not in self._last_fits
        return is_refitted * trial.seconds / len(self._folds) * self._growth()

    def _try(self, candidate: Candidate, size: int, seconds: float) -> None:
        budget, problem = self._budget, self._problem
        budget.stage = f"Trial {budget.tried + 1}: {candidate.algorithm.replace('_', ' ')}"
        started = budget.spent
        members: list[Member] = []
        answers, settled = [], []
        for at, fold in enumerate(self._folds):
            if self.trials and budget.left < self._reserve / 2:
                return
            share = (started + seconds - budget.spent) / (len(self._folds) - at)
            member, settings = self._fit(candidate, fold, size, share)
            members.append(member)
            settled.append(settings)
            answers.append(Ensemble([member], [1.0]).answer(problem.values[fold.test]))
        if "rounds" in settings:
            settings = settings | {"rounds": round(np.mean([it["rounds"] for it in settled]))}
        joined = np.concatenate(answers)
        cost, took = max(member.cost for member in members), budget.spent - started
        scores = metrics.scores(problem.task, self._judge.truth, joined)
        facts = (size, took, cost, *self._judge.weigh(joined), scores)
        self.trials.append(Trial(candidate, settings, members, joined, *facts))
        budget.tried += 1
        self._take_stock()

    def _take_stock(self) -> None:
        """Free what cannot be chosen, and set aside the time that finishing would take now."""
        budget = self._budget
        for trial in set(self.trials).difference(self._judge.pool(self.trials), self._last_fits):
            trial.members.clear()
        if budget.spent - self._reserved_at > 10 * self._seconds_to_choose:
            started = budget.spent
            chosen = self._judge.choose(self.trials).shares
            self._reserved_at = budget.spent
            self._seconds_to_choose = self._reserved_at - started
            refits = min(sum(map(self._seconds_to_refit, chosen)), budget.seconds * REFIT_SHARE)
            self._reserve = refits + self._seconds_to_report() + 2 * self._seconds_to_choose

    def _fit(self, candidate: Candidate, fold: Fold, size: int, seconds: float) -> Fitted:
        deadline = Deadline(self._budget, seconds)
        settings = candidate.settings
        scaling = settings.get("scaling") or settings.get("categories", BY_MEANS)
        polynomial = settings.get("polynomial", False)
        if scaling not in FOR_TREES:
            cells = min(MOST_DENSE_CELLS, self._budget.scale * 1e6)
            size = min(
                size, max(FEWEST_SAMPLED, int(cells / most_terms(self._problem, polynomial)))
            )
        key = (len(fold.test) and int(fold.test[0]) + 1, size, scaling, polynomial)
        if key not in self._lessons:
            if sum(lesson.terms.size for lesson in self._lessons.values()) > MOST_KEPT_CELLS:
                self._lessons.clear()
            rows = fold.train[
                sample_rows(self._problem.truth[fold.train], size, self._problem.seed)
            ]
            self._lessons[key] = Lesson(self._problem, Fold(rows, fold.test), scaling, polynomial)
        lesson = self._lessons[key]
        if lesson.classes and len(lesson.present) == 1:
            return fitting.fit_constant(lesson, settings)
        with warnings.catch_warnings():
            # Cross-validation judges a fit that has not converged, or has few rows a class.
            warnings.filterwarnings("ignore", module="sklearn")
            return FAMILIES[candidate.algorithm].fit(lesson, settings, deadline)


def _is_complete(fitted: Fitted, trial: Trial) -> bool:
    """Whether the deadline let a fit go nearly as far as its trial did."""
    return all(
        fitted.settings[name] >= 0.7 * trial.settled[name]
        for name in ("rounds", "trees")
        if name in trial.settled
    )
