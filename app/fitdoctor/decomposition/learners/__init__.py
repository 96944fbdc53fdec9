"""Each family's way of fitting a batch of trials at every value."""

from fitdoctor.decomposition.learners.base import Learner
from fitdoctor.decomposition.learners.logistic import Logistic
from fitdoctor.decomposition.learners.neighbors import Neighbors
from fitdoctor.decomposition.learners.network import Network
from fitdoctor.decomposition.learners.polynomial import Polynomial
from fitdoctor.decomposition.learners.ridge import Ridge
from fitdoctor.decomposition.learners.svm import SupportVectors
from fitdoctor.decomposition.learners.tree import Boosting, Forest, Tree
from fitdoctor.schemas.experiment import Family

LEARNERS: dict[Family, type[Learner]] = {
    "polynomial": Polynomial,
    "ridge": Ridge,
    "nearest_neighbors": Neighbors,
    "decision_tree": Tree,
    "random_forest": Forest,
    "gradient_boosting": Boosting,
    "logistic": Logistic,
    "svm": SupportVectors,
    "mlp": Network,
}
