"""Choose a form for each tumour measurement, and see what that gains on held-out rows."""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from logitshape import TransformSelector

X, y = load_breast_cancer(return_X_y=True, as_frame=True)

report = TransformSelector().fit(X, y).report_
shown = ["feature", "transform", "aic_rss", "gain"]

print("Every candidate for one column, best first (gain is the drop in AIC from identity):")
candidates = report[report["feature"] == "mean texture"]
print(candidates[shown].round(1).to_string(index=False))

print(f"\nThe ten of {X.shape[1]} columns that gain most from their winning form:")
winners = report[report["selected"]].nlargest(10, "gain")
print(winners[shown].round(1).to_string(index=False))

# Inside the pipeline the forms are chosen anew in each fold, so held-out rows have no say.
models = {
    "without the selector": make_pipeline(StandardScaler(), LogisticRegression()),
    "with the selector": make_pipeline(TransformSelector(), StandardScaler(), LogisticRegression()),
}
folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
print("\nCross-validated log-loss (lower is better):")
for name, model in models.items():
    loss = -cross_val_score(model, X, y, cv=folds, scoring="neg_log_loss").mean()
    print(f"  {name:<22}{loss:.4f}")
