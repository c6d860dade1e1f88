"""The league table, risks, ranks, fit, inconsistency, contributions and reports."""

import pickle
from itertools import combinations
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import likelier as lk
from likelier.analyses.mixed import fit_mixed
from likelier.analyses.network import geometry, inconsistency, model

DATA, EXAMPLES = Path(__file__).with_name("data"), Path(__file__).parents[2] / "examples"
SMOKING = EXAMPLES / "smoking.csv"
FLAT = {"model": "common", "prior_effect": "normal(0, 100)", "estimate_is": "log-or"}


def pairs(*rows):
    return pd.DataFrame(rows, columns=["study", "treat1", "treat2", "TE", "seTE"])


def arms(text):
    rows = [line.split() for line in text.split(";")]
    table = pd.DataFrame(rows, columns=["study", "treatment", "events", "n"])
    return table.astype({"events": int, "n": int})


def words(fit):
    return " ".join(str(fit).split())


def entry(entries, treatment, against):
    (found,) = (x for x in entries if {x["treatment"], x["against"]} == {treatment, against})
    return found


TRIANGLE = pairs(("S1", "B", "A", 0.9, 0.1), ("S2", "C", "A", 0.2, 0.2), ("S3", "B", "C", 0.1, 0.2))


@pytest.fixture(scope="module")
def smoking():
    return lk.network(SMOKING, event_is="good", baseline_risk=0.1, threshold=["or:2", "rd:0.05"])


def test_a_cell_of_the_league_table_is_its_row_against_its_column(smoking):
    (section,) = (x for x in smoking.sections if x.title == "League table")
    how, table = section.content
    assert "Above 1, the row's treatment is better" in how
    for name, *cells in table.rows:
        for heading, cell in zip(table.columns[1:], cells, strict=True):
            if (against := heading.removeprefix("vs\n")) != name:
                median = smoking.contrast(name, against).median
                assert float(cell.split()[0]) == pytest.approx(median, abs=0.0051)
    assert smoking.contrast("Group counselling", "No contact").median > 2
    assert len(smoking.to_dict()["league"]) == 6


def test_numbered_treatments_are_not_read_as_counts():
    rows = ("S1", 2, 1, 0.9, 0.1), ("S2", 3, 1, 0.0, 0.2)
    said = words(lk.network(pairs(*rows), model="common", estimate_is="log-or"))
    assert "Against treatment 1," in said
    assert "1 of the 2 is higher and 1 of the 2 could be" in said


def test_a_large_league_table_has_each_pair_once():
    table = pairs(*((f"S{k}", f"T{k}", "Placebo", k / 10, 0.2) for k in range(10)))
    fit = lk.network(table, **FLAT, event_is="bad")
    (section,) = (x for x in fit.sections if x.title == "League table")
    cells = [cell for each in section.content[1:] for row in each.rows for cell in row[1:] if cell]
    assert len(cells) == 55
    assert "Below 1, the row's treatment is better" in section.content[0]


def test_absolute_effects_and_thresholds_follow_from_the_odds_ratio(smoking):
    ratio, label = smoking.contrast("Self-help", "No contact"), "[Self-help vs No contact]"
    risks = special.expit(special.logit(0.1) + np.log(ratio.estimate()))
    assert smoking["risk[Self-help]"].estimate() == pytest.approx(risks)
    assert smoking[f"risk_difference{label}"].estimate() == pytest.approx(risks - 0.1)
    assert smoking[f"risk_ratio{label}"].estimate() == pytest.approx(risks / 0.1)
    chances = {x["parameter"]: x["p_above"] for x in smoking.to_dict()["thresholds"]}
    assert chances[f"odds_ratio{label}"] == pytest.approx(ratio.prob_above(2))
    assert chances[f"risk_difference{label}"] == pytest.approx(ratio.prob_above(0.15 / 0.85 * 9))


def test_a_threshold_of_benefit_takes_its_side_from_which_values_are_better():
    table = TRIANGLE.rename(columns={"TE": "md"})
    fit = lk.network(table, better="lower", threshold="benefit:md:0.5", reference="B", draws=1000)
    chances = {x["parameter"]: x["p_benefit"] for x in fit.to_dict()["thresholds"]}
    assert chances["effect[A vs B]"] == pytest.approx(fit.contrast("A", "B").prob_below(-0.5))


def test_estimates_of_no_stated_kind_are_not_said_to_count_events():
    assert "the row's treatment has higher values" in words(lk.network(TRIANGLE, draws=1000))


def test_beside_risk_differences_tau_and_slopes_are_in_percentage_points():
    table = pd.concat([TRIANGLE, pairs(("S4", "B", "A", 0.5, 0.1))], ignore_index=True)
    table = table.assign(TE=table.TE / 10, seTE=table.seTE / 10, dose=[1, 2, 3, 4])
    fit = lk.network(table, estimate_is="rd", covariates="dose", draws=1000)
    assert "the risk difference in percentage points" in words(fit)
    for name in ("tau", "residual_tau", "slope[dose]"):
        printed = float(fit.parameters[name].text(0.95).split()[0])
        assert printed == pytest.approx(100 * fit[name].median, abs=0.05)


def test_sucra_is_the_mean_chance_of_beating_another(smoking):
    ranks = smoking.to_dict()["ranks"]
    for each in ranks:
        name = each["treatment"]
        beats = [smoking.contrast(name, x).prob_above(1) for x in smoking.treatments if x != name]
        assert each["sucra"] == pytest.approx(np.mean(beats))
    assert np.sum([each["probabilities"] for each in ranks], axis=0) == pytest.approx(1)
    assert [ranks[-1][key] for key in ("treatment", "lower", "upper")] == ["No contact", 3, 4]


def test_ranks_need_the_direction_and_follow_it(smoking):
    unknown, bad = lk.network(SMOKING), lk.network(SMOKING, event_is="bad")
    assert unknown.to_dict()["ranks"] is None
    assert "To rank the treatments" in words(unknown)
    assert "better" not in words(unknown)
    order = [[x["treatment"] for x in fit.to_dict()["ranks"]] for fit in (smoking, bad)]
    assert order[0] == order[1][::-1]


def test_the_arms_that_fit_badly_are_named():
    table = arms("A P 20 100; A X 20 100; B P 40 200; B X 41 200; C P 60 300; C X 58 300")
    assert lk.network(table, model="common").to_dict()["model_fit"]["poorly_fitted"] == []
    fit = lk.network(pd.concat([table, arms("D P 2 30; D X 18 30")]), model="common")
    values = fit.to_dict()["model_fit"]
    assert {x["study"] for x in values["poorly_fitted"]} == {"D"}
    assert "Fitted badly, with a deviance above 3: P in D (" in words(fit)
    assert values["effective_parameters"] == pytest.approx(5, abs=0.2)  # 4 baselines and 1 effect


def test_the_deviance_of_contrasts_is_q_and_one_for_each_effect():
    values = lk.network(TRIANGLE, **FLAT).to_dict()["model_fit"]
    assert values["residual_deviance"] == pytest.approx(4 + 2, abs=4 * values["mcse"])


def test_a_triangle_is_split_as_bucher_would():
    values = lk.network(TRIANGLE, **FLAT, inconsistency=True).to_dict()["inconsistency"]
    p = 2 * stats.norm.sf(0.6 / 0.3)
    assert values["global"] == pytest.approx({"q": 4, "degrees": 1, "p": p, "tau": 0})
    assert [x["p"] for x in values["splits"]] == pytest.approx([p] * 3, abs=4 * 0.005)
    split = entry(values["splits"], "B", "A")
    for side, mean, sd in (("direct", 0.9, 0.1), ("indirect", 0.3, 0.08**0.5)):
        assert np.log(split[side]["median"]) == pytest.approx(mean, abs=4 * 0.02 * sd)


def test_a_multi_arm_study_shares_a_split_equally_between_its_two_treatments():
    table = pd.DataFrame({"study": [*"111", *"22", *"33"], "treatment": [*"ABC", *"AC", *"BC"]})
    table = table.assign(
        mean=[0, 1.5, 0.2, 0, 0.6, 0.4, 0.1], se=[0.1, 0.3, 0.2, 0.2, 0.1, 0.3, 0.2]
    )
    fit = lk.network(
        table, model="common", prior_effect="normal(0, 100)", inconsistency=True, reference="A"
    )
    design = pd.get_dummies(table[["treatment", "study"]], dtype=float).to_numpy()[:, 1:]
    design = np.column_stack([[-0.5, 0.5, 0, 0, 0, 0, 0], design]) / table.se.to_numpy()[:, None]
    omega, indirect, *_ = np.linalg.lstsq(design, table["mean"] / table.se)[0]
    split = entry(fit.to_dict()["inconsistency"]["splits"], "B", "A")
    for name, mean in (("difference", omega), ("indirect", indirect)):
        assert split[name]["mean"] == pytest.approx(mean, abs=4 * split[name]["mcse"])


def test_splits_that_reweight_the_main_fit_agree_with_least_squares(monkeypatch):
    rng, names = np.random.default_rng(1), "ABCDEFGHIJKL"
    rows = [(a + b, b, a, rng.normal(0, 0.3), 0.2) for a, b in combinations(names, 2)]
    fits = []
    monkeypatch.setattr(model, "fit_mixed", lambda *x: fits.append(x) or fit_mixed(*x))
    options = FLAT | {"model": "random", "prior_tau": "point(0.2)"}
    splits = lk.network(pairs(*rows), **options, inconsistency=True).to_dict()["inconsistency"]
    assert len(splits["splits"]) == 66 > 2 * len(fits)
    design = np.array([[(x == b) - (x == a) for x in names[1:]] for _, b, a, *_ in rows], float)
    values, errors = np.array([row[3] for row in rows]), []
    for k, (_, b, a, direct, _) in enumerate(rows):
        others = np.linalg.pinv(np.delete(design, k, axis=0))
        indirect = design[k] @ others
        sd = np.sqrt(0.08 * (1 + indirect @ indirect))
        found = entry(splits["splits"], b, a)["difference"]
        errors.append((found["mean"] - direct + indirect @ np.delete(values, k)) / found["mcse"])
        assert found["sd"] == pytest.approx(sd, rel=4 / np.sqrt(2 * 3_000))
    assert np.abs(errors).max() < 4


def test_a_reweighted_split_of_counts_is_what_a_fit_of_its_own_gives(monkeypatch):
    rng, rows = np.random.default_rng(2), []
    for study, own in enumerate([*combinations("ABCDEFGHIJ", 2), "ABC", "BDG", "ACEF"]):
        risks = special.expit(rng.normal(-2, 0.5) + rng.normal(0, 0.3, len(own)))
        rows += [(study, x, rng.binomial(60, p), 60) for x, p in zip(own, risks, strict=True)]
    table = pd.DataFrame(rows, columns=["study", "treatment", "events", "n"])
    monkeypatch.setattr(geometry.Geometry, "has_indirect", lambda _, *pair: 0 in pair)
    found = []
    for share in (1, 0):
        monkeypatch.setattr(inconsistency, "_FEW_DIRECT", share)
        fit = lk.network(table, inconsistency=True, shared_control="split")
        found.append([x["difference"] for x in fit.to_dict()["inconsistency"]["splits"]])
    reweighted = [(a, b) for a, b in zip(*found, strict=True) if a != b]
    assert len(reweighted) > 2
    for a, b in reweighted:
        assert a["mean"] == pytest.approx(b["mean"], abs=4 * np.hypot(a["mcse"], b["mcse"]))
        assert a["sd"] == pytest.approx(b["sd"], rel=4 / np.sqrt(3_000))


def test_an_inconsistent_loop_is_found():
    rows = [
        f"{first}{second}{k} {first} {20 + k} 200; {first}{second}{k} {second} {60 - k} 200"
        for first, second in ("AB", "BC", "CA")
        for k in range(4)
    ]
    fit = lk.network(arms(";".join(rows)), inconsistency=True, shared_control="split")
    values = fit.to_dict()["inconsistency"]
    assert max(x["p"] for x in [values["global"], *values["splits"]]) < 0.002
    assert "disagree by more than chance and heterogeneity" in words(fit)
    assert "the two differ with p below 0.05 in 3" in words(fit)


@pytest.mark.parametrize(
    "text", ["S1 P 5 50; S1 A 3 50; S2 P 6 60; S2 B 9 60", "S1 P 5 50; S1 A 3 50; S1 B 9 60"]
)
def test_without_a_loop_of_studies_nothing_can_be_checked(text):
    fit = lk.network(arms(text), inconsistency=True)
    assert fit.to_dict()["inconsistency"] == {"can_be_checked": False, "global": None, "splits": []}
    assert "Inconsistency cannot be checked" in words(fit)


def test_designs_can_disagree_where_no_comparison_can_be_split():
    table = arms("S1 P 5 50; S1 A 3 50; S1 B 9 60; S2 P 6 60; S2 A 9 61")
    fit = lk.network(table, inconsistency=True)
    assert fit.to_dict()["inconsistency"]["global"]["degrees"] == 1
    assert "No single comparison has both" in words(fit)


def test_beyond_the_limit_on_splits_the_global_check_is_still_made(monkeypatch):
    monkeypatch.setattr("likelier.analyses.network.inconsistency.MOST_ASKED", 8)
    fit = lk.network(TRIANGLE, **FLAT, inconsistency=True)
    values = fit.to_dict()["inconsistency"]
    assert (values["splits"], values["global"]["degrees"]) == ([], 1)
    assert "not checked one by one: their number times the arms is above 8" in words(fit)


def test_indirect_evidence_through_a_study_without_events_is_marked():
    table = arms("S1 P 20 90; S1 A 10 90; S2 P 25 80; S2 B 15 80; S3 A 0 9; S3 B 0 8")
    fit = lk.network(table, inconsistency=True, reference="P")
    splits = fit.to_dict()["inconsistency"]["splits"]
    for pair, weak, strong in (("AP", "indirect", "direct"), ("AB", "direct", "indirect")):
        split = entry(splits, *pair)
        assert split[weak]["prior_share"] > 0.5 > split[strong]["prior_share"]
    assert "† Rests mostly on the prior" in words(fit)


def test_what_rests_on_the_prior_says_so():
    fit = lk.network(DATA / "gurusamy2011.csv", event_is="bad")
    values = fit.to_dict()
    weak = {x["treatment"] for x in values["ranks"] if x["mostly_prior"]}
    assert weak == {"Solvent detergent plasma", "Antithrombin III"}
    assert entry(values["league"], "Aprotonin", "Control/Placebo")["prior_share"] < 0.25
    assert {"mostly-prior", "prior-dominates", "double-zero"} <= {x.code for x in fit.all_notes}
    assert "Antithrombin" not in fit.describe().answer


def test_a_disconnected_network_names_its_parts_and_compares_nothing_across_them():
    table = arms("S1 Placebo 5 50; S1 A 3 50; S2 Placebo 6 60; S2 B 9 60; S3 X 4 40; S3 Y 8 40")
    fit = lk.network(table, event_is="good", contributions=True)
    values = fit.to_dict()
    assert values["parts"] == [["Placebo", "B", "A"], ["X", "Y"]]
    assert "(1) Placebo, B, A; (2) X, Y" in words(fit)
    assert len(values["league"]) == len(values["contributions"]["estimates"]) == 3 + 1
    assert [len(x["probabilities"]) for x in values["ranks"]] == [3, 3, 3, 2, 2]
    assert {x for x in fit.parameters if "Y" in x} == {
        f"{name}[Y vs X]" for name in ("log_odds_ratio", "odds_ratio", "odds_ratio_new_study")
    }
    with pytest.raises(lk.LikelierError, match="No chain of studies joins 'X' to 'A'"):
        fit.contrast("X", "A")


def test_contributions_share_each_path_among_its_comparisons(tmp_path):
    table = pd.concat([TRIANGLE, pairs(("S4", "B", "A", 0.8, 0.2))]).assign(rob=[*"LHHh"])
    fit = lk.network(table, **FLAT, contributions_by="rob", save_contributions=tmp_path / "c.csv")
    found = entry(fit.to_dict()["contributions"]["estimates"], "B", "A")
    precisions = np.array([100, 12.5 / 2, 12.5 / 2, 25])  # the path through C has 1 / 0.08
    assert found["studies"] == pytest.approx(shares := precisions / precisions.sum())
    assert found["direct"] == pytest.approx(125 / 137.5)
    assert found["by_level"] == pytest.approx({"L": shares[0], "H": 1 - shares[0]})
    saved = pd.read_csv(tmp_path / "c.csv", index_col=0)
    assert saved.loc["B vs A"].tolist() == pytest.approx(100 * shares, abs=1e-4)


def test_contributions_sum_to_one_with_zeros_and_many_arms():
    fit = lk.network(DATA / "dogliotti2014.csv", contributions=True)
    shares = np.array([x["studies"] for x in fit.to_dict()["contributions"]["estimates"]])
    assert shares.min() >= 0
    assert shares.sum(axis=1) == pytest.approx(1)


def test_each_sensitivity_analysis_is_the_fit_under_its_prior():
    entries = lk.network(SMOKING, sensitivity=True).to_dict()["sensitivity"]
    assert len(entries) == 4
    for each in entries[1::2]:
        again = lk.network(SMOKING, prior_effect=each["prior"], prior_tau=each["prior_tau"])
        for name, summary in each["parameters"].items():
            assert summary["median"] == pytest.approx(again[name].median)


def test_a_fixed_tau_stays_fixed_in_the_sensitivity_analyses():
    fit = lk.network(TRIANGLE, prior_tau="point(0.3)", sensitivity=True, draws=1000)
    assert [x["prior_tau"] for x in fit.to_dict()["sensitivity"]] == ["point(0.3)"] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "Placebo"}, "no treatment 'Placebo' in this network. It has 'Group"),
        ({"measure": "md"}, "counts is combined on the odds ratio"),
        ({"prior_effect": "normal(-0.2, 1)"}, "must be centred on no effect"),
        ({"prior_effect": "cauchy(0, 1)"}, "takes a normal prior here"),
        ({"threshold": "md:1"}, "gives no mean difference; use or: or rd:"),
        ({"contributions_by": "study"}, "'study' has 24 values"),
    ],
)
def test_options_that_cannot_apply_say_why(options, message):
    with pytest.raises(lk.LikelierError, match=message):
        lk.network(SMOKING, **options)


def test_a_slope_needs_two_studies_of_the_reference():
    table = arms("S1 P 5 50; S1 A 3 50; S2 A 6 60; S2 B 9 60; S3 A 7 70; S3 B 4 70")
    with pytest.raises(lk.LikelierError, match="needs two studies of it"):
        lk.network(table.assign(age=np.repeat([50, 60, 65], 2)), covariates="age", reference="P")


def test_any_run_of_saved_draws_is_a_sample_of_the_joint_posterior(tmp_path):
    fit = lk.network(DATA / "gurusamy2011.csv", save_draws=tmp_path / "draws.csv")
    table = pd.read_csv(tmp_path / "draws.csv")
    assert (len(table), [*table]) == (10_000, [*fit.parameters])
    first, second = (table[f"odds_ratio[{x} vs Control/Placebo]"] for x in ("EACA", "Aprotonin"))
    ratios = (first / second)[:2_500]
    for level in (0.1, 0.5, 0.9):
        share = np.mean(ratios < fit.contrast("EACA", "Aprotonin").quantile(level))
        assert share == pytest.approx(level, abs=4 * np.sqrt(level * (1 - level) / len(ratios)))


def test_a_fit_pickles(smoking):
    assert str(pickle.loads(pickle.dumps(smoking))) == str(smoking)


def test_the_report_has_what_prisma_asks_for(tmp_path):
    lk.network(SMOKING, event_is="good", report=tmp_path / "r.docx", dpi=72)
    document = docx.Document(tmp_path / "r.docx")
    text = " ".join(x.text for x in document.paragraphs)
    wanted = [
        *("The network of evidence", "The evidence on each treatment", "The direct comparisons"),
        *("multi-arm study", "Each study's own results", "League table", "Rankograms", "DIC"),
        *("Direct and indirect evidence", "funnel plot", "Under other priors on τ"),
    ]
    assert [x for x in wanted if x not in text] == []
    rows = [[cell.text for cell in row.cells] for table in document.tables for row in table.rows]
    own = pd.read_csv(SMOKING).query("treatment == 'Self-help'")
    assert ["Self-help", "6", "3", f"{own.n.sum():,}", str(own.events.sum())] in rows


def test_thresholds_and_adjusted_estimates_say_when_they_rest_on_the_prior():
    data = pd.read_csv(DATA / "gurusamy2011.csv")
    data["order"] = pd.factorize(data["study"])[0]
    text = words(lk.network(data, threshold="or:1", covariates="order", draws=2000))
    assert "plasma vs Control/Placebo rest mostly on the prior" in text
    assert ")†" in text.partition("At the studies' average")[2]


def test_a_continued_league_table_keeps_its_number(tmp_path):
    table = pairs(*((f"S{k}", f"T{k}", "Placebo", k / 10, 0.2) for k in range(4)))
    lk.network(table, **FLAT, report=tmp_path / "r.docx", dpi=72)
    paragraphs = docx.Document(tmp_path / "r.docx").paragraphs
    captions = [x._p for x in paragraphs if x.text.startswith("Table ")][:4]
    assert [x.xpath(".//w:t")[1].text for x in captions] == ["1", "2", "2", "3"]
    assert [r"\c" in x.xml for x in captions] == [False, False, True, False]
