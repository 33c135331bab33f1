from .errors import InputError as InputError
from .estimators.recommended import HilbertianClassifier as HilbertianClassifier
from .estimators.recommended import HilbertianRegressor as HilbertianRegressor
from .estimators.survival import HilbertianSurvival as HilbertianSurvival
from .estimators.svc import HilbertianSVC as HilbertianSVC
from .estimators.svc_cv import HilbertianSVCCV as HilbertianSVCCV
from .estimators.transformer import HilbertianFeatures as HilbertianFeatures
from .metrics.alpha_beta import AlphaBeta as AlphaBeta
from .metrics.kantorovich import Kantorovich as Kantorovich
from .metrics.schoenberg import check_hilbertian as check_hilbertian
from .metrics.spectral import Spectral as Spectral
from .metrics.unifrac import UniFrac as UniFrac
from .metrics.unifrac import UnweightedUniFrac as UnweightedUniFrac
from .model.file import load_model as load_model
from .pairwise.distances import gram as gram
from .pairwise.distances import squared_distances as squared_distances
from .similarities.cie94 import cie94_similarity as cie94_similarity
from .study.result import Result as Result
from .study.run import run_study as run_study

__version__: str
