from .huggingface import HuggingFaceCallback as HuggingFaceCallback
from .keras import KerasCallback as KerasCallback
from .lightgbm import LightGBMCallback as LightGBMCallback
from .lightning import LightningCallback as LightningCallback
from .xgboost import XGBoostCallback as XGBoostCallback
