"""From a decomposition request's bytes to a submission or an answer. These run on the event loop or in the pool."""

from fitdoctor.api.uploads import find_upload
from fitdoctor.decomposition import budget, decompose_predictions
from fitdoctor.decomposition.tables import decomposition_request, floor_request
from fitdoctor.jobs.submission import Submission
from fitdoctor.options import Pairs, decode
from fitdoctor.schemas.errors import parse_json, validate
from fitdoctor.schemas.experiment import BudgetRequest, DecompositionRequest, PredictionsRequest
from fitdoctor.schemas.tabular import FloorOptions, TableOptions


def submit_json(body: bytes) -> Submission:
    return Submission.of(validate(DecompositionRequest, parse_json(body)))


def submit_table(body: bytes, content_type: str, query: Pairs) -> Submission:
    file, form = find_upload(body, content_type, ["best_possible"])
    return Submission.of(*decomposition_request(file.data, decode(TableOptions, query + form)))


def submit_floor(body: bytes, content_type: str, query: Pairs) -> Submission:
    file, form = find_upload(body, content_type)
    return Submission.of(*floor_request(file.data, decode(FloorOptions, query + form)))


def answer_predictions(body: bytes) -> str:
    return decompose_predictions(validate(PredictionsRequest, parse_json(body))).model_dump_json()


def answer_budget(body: bytes) -> str:
    return budget(validate(BudgetRequest, parse_json(body))).model_dump_json()
