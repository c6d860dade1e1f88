"""The headers that the field uses, and what each stands for.

Headers are compared as `name_key` leaves them. Those that number the arms (r1, n1, r2, n2) are
absent on purpose: arm 1 is the treatment in some programs and the control in others.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import product

ARMS = ("treatment", "control")
QUANTITIES = ("events", "n", "non_events")


def by_header(headers: Mapping[str, str]) -> dict[str, str]:
    return {header: role for role, words in headers.items() for header in words.split()}


def _words(text: str) -> set[str]:
    return set(text.split())


def _joined(first: Iterable[str], second: Iterable[str]) -> set[str]:
    return {a + b for a, b in product(first, second)}


_ARM_WORDS = {
    "treatment": "treatment treated treat trt tx experimental exp intervention int active "
    "exposed t e",
    "control": "control controls ctrl ctl con cont placebo comparator unexposed sham "
    "usualcare standardcare c",
}
_NOT_AN_ARM = _words("total totals all overall both combined pooled sum missing lost")


def treatment_names(control_keys: Collection[str], keys: Iterable[str]) -> list[dict[str, str]]:
    """Each set of headers that repeats the control's with another name for the arm.

    "Statin deaths" and "Statin N" stand so beside "Placebo deaths" and "Placebo N". A set gives
    the header that answers to each of the control's.
    """
    for word in sorted(_ARM_WORDS["control"].split(), key=len, reverse=True):
        if len(word) > 2 and len(control_keys) > 1 and all(word in key for key in control_keys):
            break
    else:
        return []
    patterns = {key: re.escape(key).replace(word, "(.+)", 1) for key in control_keys}
    by_name: dict[str, dict[str, str]] = {}
    for key, (control, pattern) in product(keys, patterns.items()):
        if key not in control_keys and (found := re.fullmatch(pattern, key)):
            by_name.setdefault(found[1], {})[control] = key
    whole = {name: found for name, found in by_name.items() if len(found) == len(patterns)}
    return [found for name, found in whole.items() if name not in _NOT_AN_ARM]


def by_arm(quantities: Mapping[str, str]) -> dict[str, str]:
    """An arm's word and a quantity's word in either order: event.e, Control N, tpos, rt."""
    headers: dict[str, str] = {}
    for (arm, names), (quantity, words) in product(_ARM_WORDS.items(), quantities.items()):
        arm_words = names.split() + [
            name + end for name in names.split() for end in ("group", "arm")
        ]
        letters = "rxed" if quantity == "events" else ""
        found = _joined(arm_words, words.split()) | _joined([*words.split(), *letters], arm_words)
        headers |= dict.fromkeys(found, f"{quantity}_{arm}")
    return headers


def _arm_headers() -> dict[str, str]:
    quantities = {
        "events": "events event ev nevents cases death deaths responders pos nn nn% eventstotal",
        "n": "n total totals tot ntotal sample samplesize patients participants",
        "non_events": "nonevents nonevent noncases nodeath nonresponders neg",
    }
    headers = by_arm(quantities)
    # A paper's table has "Placebo, n (%)" above 12 (24), beside "Placebo, N".
    for arm, names in _ARM_WORDS.items():
        headers |= dict.fromkeys(_joined(names.split(), ["n%", "no%"]), f"events_{arm}")
    return _also_with_percentage(headers)


def _also_with_percentage(headers: Mapping[str, str]) -> dict[str, str]:
    """With "Deaths, n (%)" for each such header as "Deaths"."""
    events = {header: role for header, role in headers.items() if role.startswith("events")}
    added = {header + end: role for header, role in events.items() for end in ("n%", "no%")}
    return {**added, **headers}


PLAIN = {f"{q}{arm}".replace("_", ""): f"{q}_{arm}" for q, arm in product(QUANTITIES, ARMS)}
METAFOR = {
    "ai": "events_treatment",
    "bi": "non_events_treatment",
    "n1i": "n_treatment",
    "ci": "events_control",
    "di": "non_events_control",
    "n2i": "n_control",
}
METAN = {
    "tdeath": "events_treatment",
    "tnodeath": "non_events_treatment",
    "cdeath": "events_control",
    "cnodeath": "non_events_control",
}
BY_ARM = _arm_headers()
# These count only if their cells read 12/40.
FRACTIONS = by_header(
    {
        "events_treatment": "treatment treated experimental intervention active exposed",
        "events_control": "control controls placebo comparator unexposed",
    }
)
ONE_ARM = _also_with_percentage(
    by_header(
        {
            "events": "events event nevents r x xi cases deaths responders nn eventstotal nn%",
            "n": "n total ni samplesize patients participants",
            "non_events": "nonevents nonevent noncases nonresponders mi",
        }
    )
)
# These also head other things, such as a patient's 0 or 1, so they count only for want of better.
PERHAPS_ONE_ARM = _also_with_percentage(
    by_header(
        {
            "events": "death dead died ndeaths stroke strokes relapse relapses relapsed exac "
            "exacerbations resp response responses responded remission remissions remitters "
            "dropout dropouts withdrawals success successes failure failures cured quit quitters",
            "n": "randomized randomised nrandomized nrandomised analyzed analysed nanalyzed "
            "nanalysed enrolled subjects ntotal totaln totals sample size",
        }
    )
)

# What an estimate's header says of its scale, as a value of the option `estimate_is`.
SCALES = by_header(
    {
        "or": "or oddsratio",
        "rr": "rr riskratio relativerisk",
        "hr": "hr hazardratio",
        "irr": "irr rateratio incidencerateratio",
        "log-irr": "logirr lnirr lograteratio",
        "log-or": "logor lnor logoddsratio",
        "log-rr": "logrr lnrr logriskratio",
        "log-hr": "loghr lnhr loghazardratio",
        "linear": "yi te rd riskdifference",
    }
)
# These may stand beside the figures that they were worked out from, so they count only alone.
DIFFERENCES = (
    *("md", "wmd", "meandifference", "smd", "hedgesg", "cohensd"),
    *(f"{word}meandifference" for word in ("std", "standardised", "standardized")),
)
_LOGS = [header for header, scale in SCALES.items() if scale.startswith("log")]
SE_OF_LOG = _joined(["se"], _LOGS) | _joined(_LOGS, ["se"])
_INTERVAL = ["", "ci", "95", "95%", "ci95", "95ci", "95%ci", "limit", "or", "rr", "hr"]


def _limit_headers(words: str) -> str:
    return " ".join(_joined(words.split(), _INTERVAL) | _joined(_INTERVAL, words.split()))


ESTIMATES = by_header(
    {
        "estimate": " ".join(SCALES) + " estimate effect es effectsize effectestimate",
        "se": " ".join(SE_OF_LOG) + " se sei sete sees stderr stderror standarderror",
        "variance": "vi variance var",
        "lower": _limit_headers("lower low lci lcl lb ll") + " cistart conflow",
        "upper": _limit_headers("upper high uci ucl ub ul") + " ciend confhigh",
    }
)

# For these roles the first header found is taken.
STUDY = ("study", "studlab", "studyname", "studylabel", "studyorsubgroup")
AUTHOR = ("author", "authors", "firstauthor")
TRIAL = ("trial", "trialname")
# Among patients, "study ID" is the patient's number in the study.
ROW_LABEL = ("studyid", "trialid", "authoryear", "slab", "name", "label", "reference", "id")
OUTCOME = ("outcome", "outcomes", "outcomename", "endpoint")
ARM = ("arm", "trt", "treatment", "treat", "treatmentarm", "treatmentgroup", "rx", "group")
FREQUENCY = ("n", "count", "freq", "frequency")

# What tells one patient from another, surest first. CDISC's USUBJID is unique across studies.
_PEOPLE = "patient subject participant subj"
_OTHERS = "person individual respondent woman child infant baby animal ppt"
_NUMBER = _words("id no nr num number code identifier")
UNIQUE_PATIENT = _words("usubjid uniquesubjectid uniquesubjectidentifier")
PATIENT = (
    _joined(_words(f"{_PEOPLE} pat pt patienten randomisation randomization"), _NUMBER)
    | _joined(_words(f"{_OTHERS} rand"), ["id"])
    | _joined(["id"], _words(f"{_PEOPLE} {_OTHERS} paciente paziente"))
    | _words("mrn medicalrecordnumber nhsnumber patientname patientennummer")
)
# These can also head a trait, such as patient: adult or child.
PERSON = _words(_PEOPLE)
RECORD = _words("id recordid idno idnumber identifier")
# These often head something else: a study's own number, a Child-Pugh class, an order of birth.
PERHAPS_PATIENT = _joined(_words(_OTHERS), ["", *_NUMBER]) | _joined(["study"], _NUMBER) | {"pid"}
# Within each of these, patients may be numbered afresh.
NUMBERED_WITHIN = _joined(
    _words(
        "study studlab trial site studysite centre center hospital clinic practice ward country "
        "cohort cluster village school household hh family fam"
    ),
    ["", "name", *_NUMBER],
)
# What a patient's rows agree on. Age moves on during a study, so only its agreeing says anything.
FIXED_TRAIT = _words("sex gender male female dob dateofbirth brthdtc")
AGE = _words("age ageyears ageyrs")
# What tells one of a patient's rows from the next.
VISIT = _words("avisit visit visitnum visitno redcapeventname timepoint aperiod period")
OCCASION = VISIT | _words("paramcd param endpoint week month day time eye")

# "n (%)" heads counts, and a figure before % is part of a name: "50% pain relief", "saline 0.9%".
_NOT_A_UNIT = re.compile(
    r"(?<![a-z])(?:n|no|number|count)\b\.?(?: ?/ ?n)? ?[(\[,] ?%"
    r"|\d ?%(?= ?\w)|\d[.,]?\d%|[<>≤≥=] ?\d+ ?%"
)
_PERCENT = re.compile(
    r"[%％‰]|(?<![a-z])(?:per ?cent|pct|perc\b|proportion|prozent|pourcent|porcent|per 100)"
)
_COUNT_WORDS = _words("n no number count total events cases deaths")


def in_words(header: str) -> str:
    """In lower case, with spaces between the words of pctDead and pct_dead."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", header).casefold()


def says_percentage(header: str) -> bool:
    """Whether a header is that of percentages, proportions or rates."""
    text = in_words(header)
    words = set(re.findall(r"[a-z]+", text))
    # Rate control is a treatment.
    is_rate = bool(words & {"rate", "rates"}) and not words & _COUNT_WORDS
    return is_rate or bool(_PERCENT.search(_NOT_A_UNIT.sub("", text)))
