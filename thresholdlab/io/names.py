"""What a column's name says about its role."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from thresholdlab.core.classes import YES


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


TRUTH = _set("true truth actual actuals gold gt ground groundtruth obs observed ytrue reference")
TRUTH |= _set("expected real")
LABEL = _set("label labels target targets class y outcome klasse classe clase etiqueta ytest")
EVENT = _set("""fraud spam churn churned default defaulted disease diagnosis status event died death
    survived response result anomaly toxic unsafe harmful malicious positive converted clicked""")
OF_ERRORS = _set("""correct incorrect correctness right wrong error errors mistake
    misclassified hit miss match matched matches agree agrees acc accuracy accurate tp fp fn tn""")
"""Words for how a prediction fared, which is the truth only where nothing else is."""
PREDICTED = _set("pred preds predict predicted prediction predictions ypred yhat hat decision")
PREDICTED |= {"argmax"}
CONFIDENCE = _set("confidence conf certainty")
PROBABILITY = _set("p pr prob probs proba probas probability probabilities phat posterior softmax")
SCORE = PROBABILITY | PREDICTED | CONFIDENCE | _set("score scores logit logits risk output yscore")
SCORE |= _set("yprob likelihood wahrscheinlichkeit probabilité probabilidad margin propensity")
SCORE |= _set("fitted oof posteriors logprob logprobs logodds")
NOT_SCORE = _set("""loss logloss error err resid residual residuals entropy uncertainty std sd se
    var variance stderr lower upper ci brier shap dummy random majority prior""")
"""Words for what is computed from a score, or stands in for having none."""
METHOD = _set("""xgb xgboost lgb lgbm lightgbm catboost gbm boosting rf forest tree svm svc lr
    logistic logreg glm knn nb bayes mlp nn cnn lstm resnet bert roberta ensemble model similarity
    sim cosine distance dist anomaly reconstruction""")
"""Words for what made a score, which name its column where nothing else does."""
LOGIT = _set("logit logits")
PERCENTAGE = PROBABILITY | CONFIDENCE | _set("risk likelihood chance percent percentage pct")
FILLER = _set("is the of y class label test val value model")

CODE = FILLER | _set("id ids idx index name names code num int str text encoded binary bin")

ID = _set("id ids idx index key uuid guid unnamed rowid rownames row nr number mrn patient subject")
ID |= _set("participant customer user record")
PLAIN_COUNT = _set("count counts cnt anzahl")
COUNT = PLAIN_COUNT | _set("n num freq frequency cases rows total")
WEIGHT = _set("weight weights wt wgt w")
AMOUNT = _set("amount amt cost price revenue betrag")
FOLD = _set("fold folds kfold resample cv")
SPLIT = _set("split partition subset set")
SPLIT_FILLER = _set("data dataset name type id train test ml")
REPEAT = _set("repeat repeats repetition rep run iteration")
SUBJECT = _set("""patient pat subject subj usubj participant person individual customer cust client
    user account acct member cardholder borrower student speaker household mrn""")
CLUSTER = _set("""group groups cluster family session conversation thread query question prompt doc
    document card device encounter admission study slide video recording""")
CASE = _set("id case sample example instance record row rowindex index idx")
ID_FILLER = _set("id ids no nr num number key code uuid guid hash ref identifier name")
TIME = _set("date datetime time timestamp ts dt datum day week month year period at created epoch")
NOT_EVENT_TIME = _set("birth birthday birthdate dob born expiry expires expiration")
DURATION = _set("elapsed duration latency response spent taken total per since count amount")
SEGMENT = _set("segment group subgroup cohort region country site channel slice language")
MODEL = _set("""model models classifier learner estimator algorithm algo method approach system
    predictor detector tool config wflow architecture arch backbone judge""")
STEP = _set("epoch epochs step checkpoint ckpt")
TASK = _set("""task tasks endpoint assay horizon tag tags classes category categories topic topics
    genre genres""")
BOOKKEEPING = _set("time timestamp latency ms seconds version threshold cutoff rank epoch seed")
NUMBERED = BOOKKEEPING | FOLD | SPLIT | _set("run model trial rep repeat iter step layer v exp")
COVARIATE = BOOKKEEPING | _set("age sex gender year month day date")


@lru_cache(maxsize=2**14)
def words(name: str) -> tuple[str, ...]:
    """The words of a name.

    >>> words("logistic_predGood"), words("p1")
    (('logistic', 'pred', 'good'), ('p', '1'))
    """
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return tuple(re.findall(r"(?<![^\W_])-\d+|\d+|[^\W\d_]+", name.casefold()))


def mentions(name: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(name))


def is_just(name: str, vocabulary: frozenset[str], extra: frozenset[str] = FILLER) -> bool:
    """Whether the name is made of these words and says nothing else."""
    return mentions(name, vocabulary) and set(words(name)) <= vocabulary | extra


@lru_cache(maxsize=2**14)
def subject(name: str) -> frozenset[str]:
    """What a column of labels or of scores is about.

    >>> subject("is_fear") == subject("fear_score") == {"fear"}
    True
    """
    return frozenset(words(name)) - FILLER - TRUTH - LABEL - SCORE


@lru_cache(maxsize=2**14)
def suggests_score(name: str) -> bool:
    return mentions(name, SCORE) or bool(re.search("pred|prob(?!lem|e)|score", name, re.I))


def is_id(name: str) -> bool:
    parts = words(name)
    is_index = parts[-1:] == ("index",) and len(parts) > 1 and suggests_score(name)
    return bool(parts) and not is_index and (parts[0] in {"id", "unnamed"} or parts[-1] in ID)


def is_heading(cell: str) -> bool:
    """Whether a cell is a usual name for labels or scores, and unlikely as a value."""
    usual = TRUTH | LABEL | SCORE
    return len(cell) < 60 and is_just(cell, usual) and cell.casefold() not in YES | {"real", "p"}
