"""Classical models, fitted to small seeded tables and exported with default options."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import onnx
import onnxmltools
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn import cluster, decomposition, ensemble, linear_model, naive_bayes, neighbors, svm
from sklearn import preprocessing as pre
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.impute import SimpleImputer
from sklearn.mixture import GaussianMixture
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline as chain
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

from case import Feed

Built = tuple[onnx.ModelProto, list[Feed]]
ROWS, FEATURES = 200, 5
WORDS = "the a Cat dog sat ran Über café on under mat log fast slow red blue".split()


def numbers(rng: np.random.Generator) -> Any:
    return rng.normal(size=(ROWS, FEATURES)).astype(np.float32)


def gaps(rng: np.random.Generator) -> Any:
    return np.where(rng.random((ROWS, FEATURES)) < 0.1, np.float32("nan"), numbers(rng))


def texts(rng: np.random.Generator) -> Any:
    return np.array([" ".join(rng.choice(WORDS, rng.integers(1, 9))) + "." for _ in range(ROWS)])


def table(rng: np.random.Generator) -> Any:
    columns = {
        "age": gaps(rng)[:, 0],
        "fare": numbers(rng)[:, 0],
        "port": rng.choice(["Cork", "Oslo", "Riga"], ROWS).astype(object),
        "deck": rng.choice([1, 2, 5], ROWS),
    }
    return pd.DataFrame(columns)


def by_column(encoder: Any) -> Any:
    return make_column_transformer(
        (chain(SimpleImputer(), pre.StandardScaler()), ["age", "fare"]),
        (encoder, ["port"]),
        (pre.OneHotEncoder(), ["deck"]),
    )


# What is predicted, from a score for each row.
TARGETS: dict[str, Callable[[Any], Any]] = {
    "amount": lambda score: score,
    "flag": lambda score: (score > 0).astype(np.int64),
    "grade": lambda score: np.digitize(score, [-0.5, 0.5]),
    "name": lambda score: np.array(["low", "mid", "high"])[np.digitize(score, [-0.5, 0.5])],
}
Logistic = linear_model.LogisticRegression
MODELS = {
    "logistic": (numbers, "flag", chain(pre.StandardScaler(), Logistic())),
    "ridge_on_powers": (numbers, "amount", chain(pre.PolynomialFeatures(), linear_model.Ridge())),
    "discriminant": (numbers, "name", LinearDiscriminantAnalysis()),
    "decision_tree": (numbers, "flag", DecisionTreeClassifier()),
    "imputed_forest": (gaps, "name", chain(SimpleImputer(), ensemble.RandomForestClassifier(20))),
    "gradient_boosting": (numbers, "flag", ensemble.GradientBoostingClassifier()),
    "ada_boost": (numbers, "grade", ensemble.AdaBoostClassifier(n_estimators=5)),
    "isolation_forest": (numbers, "amount", ensemble.IsolationForest(n_estimators=4)),
    "bagging": (numbers, "grade", ensemble.BaggingClassifier(n_estimators=4)),
    "svc": (numbers, "name", chain(decomposition.PCA(3), svm.SVC())),
    "svc_with_probabilities": (numbers, "grade", svm.SVC(kernel="poly", probability=True)),
    "svr": (numbers, "amount", chain(pre.RobustScaler(), svm.SVR())),
    "one_class_svm": (numbers, "amount", svm.OneClassSVM()),
    "calibrated": (numbers, "flag", CalibratedClassifierCV(svm.LinearSVC(), cv=2)),
    "one_against_rest": (numbers, "grade", OneVsRestClassifier(Logistic())),
    "naive_bayes": (numbers, "name", chain(SelectKBest(k=3), naive_bayes.GaussianNB())),
    "neighbours": (numbers, "grade", chain(pre.Normalizer(), neighbors.KNeighborsClassifier())),
    "perceptrons": (numbers, "name", chain(pre.MinMaxScaler(), MLPClassifier((8,)))),
    "binned": (numbers, "flag", chain(pre.KBinsDiscretizer(encode="onehot-dense"), Logistic())),
    "k_means": (numbers, "amount", cluster.KMeans(3)),
    "mixture": (numbers, "amount", GaussianMixture(2)),
    "gaussian_process": (numbers, "amount", GaussianProcessRegressor(alpha=0.1)),
    "one_hot_columns": (table, "flag", chain(by_column(pre.OneHotEncoder()), Logistic())),
    "ordinal_columns": (
        table,
        "name",
        chain(by_column(pre.OrdinalEncoder()), ensemble.ExtraTreesClassifier(10)),
    ),
    "tf_idf": (texts, "name", chain(TfidfVectorizer(ngram_range=(1, 2)), Logistic())),
    "word_counts": (texts, "flag", chain(CountVectorizer(), naive_bayes.MultinomialNB())),
    "lightgbm_classes": (gaps, "grade", LGBMClassifier(n_estimators=20, verbose=-1)),
    "lightgbm_flag": (gaps, "flag", LGBMClassifier(n_estimators=20, verbose=-1)),
    "lightgbm_amount": (gaps, "amount", LGBMRegressor(n_estimators=20, verbose=-1)),
    "xgboost_classes": (gaps, "grade", XGBClassifier(n_estimators=20)),
    "xgboost_flag": (gaps, "flag", XGBClassifier(n_estimators=20)),
    "xgboost_two_classes": (gaps, "flag", XGBClassifier(objective="multi:softprob", num_class=2)),
    "xgboost_amount": (gaps, "amount", XGBRegressor(n_estimators=20)),
}


def export(model: Any, x: Any) -> onnx.ModelProto:
    library = type(model).__module__.split(".")[0]
    if library == "sklearn":  # It refuses IsolationForest at the newest opset of ai.onnx.ml.
        older = isinstance(model, ensemble.IsolationForest)
        return to_onnx(model, x[:1], target_opset={"": 18, "ai.onnx.ml": 3} if older else None)
    convert = getattr(onnxmltools, f"convert_{library}")
    return convert(model, initial_types=[("X", FloatTensorType([None, FEATURES]))])


def with_plain_locale(model: onnx.ModelProto) -> onnx.ModelProto:
    """ONNX Runtime would ask for en_US.UTF-8, which need not be installed."""
    for node in model.graph.node:
        if node.op_type == "StringNormalizer":
            node.attribute.append(onnx.helper.make_attribute("locale", "C.UTF-8"))
    return model


def as_feed(x: Any) -> Feed:
    if not isinstance(x, pd.DataFrame):
        return {"X": x}
    return {name: np.array(list(x[name].to_numpy()))[:, None] for name in x}


def build(draw: Callable[[np.random.Generator], Any], target: str, model: Any, seed: int) -> Built:
    rng = np.random.default_rng(seed)
    np.random.seed(seed)
    x, unseen = draw(rng), draw(rng)
    signal = np.nan_to_num(x[:, 0] - x[:, 1] * x[:, 2]) if draw in (numbers, gaps) else 0
    model.fit(x, TARGETS[target](signal + rng.normal(size=ROWS) / 2))
    return with_plain_locale(export(model, x)), [as_feed(unseen[:30]), as_feed(unseen[-1:])]


def cases(seed: int) -> Iterator[tuple[str, Callable[[], Built]]]:
    for name, (draw, target, model) in MODELS.items():
        yield name, partial(build, draw, target, model, seed)
