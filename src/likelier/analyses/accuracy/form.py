"""How `accuracy` is put to a newcomer."""

from likelier.core.forms import Form, Sample

FORM = Form(
    "How often is a diagnostic test right?",
    "A row for each study, with its true and false positives and negatives.",
    icon="target",
    samples=[
        Sample(
            "Ultrasound for deep vein thrombosis",
            {"data": "ultrasound.csv", "subgroup": "patients", "prevalence": 0.25},
        )
    ],
    first=["prevalence", "subgroup", "compare_tests", "threshold"],
    labels={
        "data": "The studies",
        "tp": "True positives",
        "fp": "False positives",
        "fn": "False negatives",
        "tn": "True negatives",
        "n_diseased": "People with the condition",
        "n_healthy": "People without the condition",
    },
    suggestions={
        "threshold": {
            "Sensitivity of 90%": "sensitivity:0.9",
            "Specificity of 80%": "specificity:0.8",
        }
    },
    tables={"data": ["Study", "TP", "FP", "FN", "TN"]},
)
