"""Further layouts, from other published files."""

# Each header stays beside its columns, which one item a line would bury.
# fmt: off

from __future__ import annotations

import numpy as np
from scipy.special import expit, softmax

from benchmarks.layouts.kit import (
    Draw,
    Layout,
    blank,
    cut,
    each,
    heads,
    many,
    named,
    stacked,
    top,
    two,
    weave,
)


def everything_in_exponent_form(d: Draw) -> Layout:
    y = d.truth(0.37, 114)
    p = d.prob(y, 3, 16)
    return Layout("dataset_row,actual_malignant,predicted_malignant,probability_malignant",
                  [each("{:.18e}", c) for c in (d.index(), y, cut(p), p)], two(y, p))


def top_two_and_nested_probabilities(d: Draw) -> Layout:
    y = np.sort(d.classes(24, 720))
    names = ",".join(f"{a}_{b}" for a in ("card", "cash", "fee", "pin", "refund", "transfer")
                     for b in ("blocked", "late", "lost", "wrong"))
    p = d.probs(y, 2.4)
    order, ranked = np.argsort(p, 0), np.sort(p, 0)
    return Layout(
        "text,label,pred,confidence,second,second_conf,sec_per_ticket,input_tokens,"
        + heads("probs.{}", names),
        [d.words(), named(y, names), named(order[-1], names), ranked[-1], named(order[-2], names),
         ranked[-2].round(6), *d.sizes(1, 0, 0.7), d.whole(450, 480), *p], many(y, p), form="jsonl")


def three_classes_as_name_and_index(d: Draw) -> Layout:
    y, names = np.sort(d.classes(3, 180)), "normal,benign,malignant"
    p, name = d.probs(y, 1.5), named(y, names)
    best = p.argmax(0)
    return Layout(
        f"path,group,label,label_idx,{heads('p_{}', names)},pred_idx,pred,correct",
        [each("data/{0} cases/{0} case ({1}).jpg", name, d.index()),
         each("{}-{:04}", name, np.arange(d.n) // 6), name, y, *p, best, named(best, names),
         y == best], many(y, p))


def initials_against_five_forecasts(d: Draw) -> Layout:
    y = d.classes(3, 600)
    ps, teams = [d.probs(y, gap) for gap in (0.8, 0.7, 0.6, 0.65, 0.7)], d.whole(0, 19)
    models = ("bookmaker,elo,poisson (plain),poisson (half-life 365d),"
              "poisson (half-life 365d + ridge 4)")
    return Layout(
        f"date,season,home_team,away_team,result,{heads('{0}_home,{0}_draw,{0}_away', models)}",
        [d.days(), np.sort(d.pick("2023/24", "2024/25")), each("Town {}", teams),
         each("Town {}", (teams + d.whole(1, 19)) % 20), named(y, "H,D,A"), *np.vstack(ps)],
        [reading for p in ps for reading in many(y, p)], ask=True)


def constant_baseline_first(d: Draw) -> Layout:
    y = d.truth(0.04, 1500)
    ps = d.models(y, 6)
    ps[1], ps[2] = cut(ps[1], 0.8) * 1.0, ps[2].round(2)
    return Layout(
        "Baseline,Logistique,Arbre,Random Forest,Logistique réglée,Arbre réglé,"
        "Random Forest réglée,target,source_index", [0.0, *ps, y, d.index()],
        two(y, ps[0], *ps[2:]))


def top_class_with_accents(d: Draw) -> Layout:
    y, names = np.sort(d.classes(8, 320)), "Cam,Chuối,Dưa hấu,Lê,Nho,Quýt,Táo,Xoài"
    p = d.probs(y, 2.6)
    return Layout("path,actual,predicted,confidence",
                  [d.ids("data/fruit_{}.jpg"), named(y, names), named(p.argmax(0), names),
                   p.max(0)], top(y, p.argmax(0), p.max(0)))


def two_top_classes_in_spanish(d: Draw) -> Layout:
    y, names = d.classes(5, 200), "contacto,estado,entrega,otro,queja"
    ps = [d.probs(y, 1.3, 4), d.probs(y, 2.8, 4)]
    return Layout(
        "id,mensaje,intencion," + heads("pred_{0},confianza_{0}", "sin_ajuste,con_fine_tuning"),
        [d.index(), d.words(), named(y, names),
         *weave([named(p.argmax(0), names) for p in ps], [p.max(0) for p in ps])],
        [reading for p in ps for reading in top(y, p.argmax(0), p.max(0))])


def pairs_with_raw_and_fused_scores(d: Draw) -> Layout:
    d.truth(n=600)
    row = np.arange(d.n)
    y, finger = 1 * (row % 12 < 6), 200 + row // 24
    other = np.where(y, finger, d.whole(1, 199))
    raw = [d.prob(y, 0.4) / 12, d.margin(y, 0.7) / 4 - 0.35, d.margin(y, 1.3) / 8 + 0.25]
    fused = d.models(y, 7)
    return Layout(
        "contactless,contact,label,finger_a,finger_b,score_mm,score_dl_ens,score_ise,Minutiae,"
        "Deep net (3-model avg),Scattering (ISE),Fixed fusion ISE+MM (w=0.85),"
        "Fixed fusion DL+MM (w=0.50),Calibrated LR: ISE + MM,Calibrated LR: ISE + MM + DL,"
        "Quality LR: ISE + MM + quality,Quality LR: ISE + MM + DL + quality,Quality LR (min+diff)",
        [each("D:\\data\\p{}\\p{}.bmp", finger, row // 12 % 2),
         each("D:\\data\\{}_{}.jpg", other, row % 6), y, finger, other, *raw, *raw, *fused],
        two(y, *raw, *fused))


def judged_answers_with_gates(d: Draw) -> Layout:
    """The scores are for `correct`, which is one of the judge's labels."""
    y = d.truth(0.6, 200)
    sure, enough, *gates = d.prob(y, 1.2, 1), d.prob(y, 1.8, 2), *d.models(y, 2)
    label = np.where(y, "correct", d.pick("no_answer", "no_answer", "wrong_version", "incorrect"))
    version, weights = d.pick(3.12, 3.13), d.shares(4)
    gates += [sure * enough, sure * enough * (1 - weights[2])]
    return Layout(
        "qid,change_id,pair,doc,change_type,target_version,other_version,question,reference_answer,"
        "other_version_answer,gold_chunk_id,change_text,parsed_version,retrieved,"
        "retrieved_versions,gold_rank,answer,cited,confidence,suf_sufficient,suf_score,label,"
        "judge_rationale,ver_w,ver_top1,ver_cited,frac_same_version,aligns,correct,wrong_version,"
        "score_baseline,score_proposed,score_rule_suf_conf,score_rule_suf_conf_ver",
        [d.ids("q{:03}"), each("3.13:{}", np.arange(d.n) // 2), "3.12->3.13",
         each("library/m{}", d.whole(0, 40)), d.pick("added", "changed", "deprecated"), version,
         np.where(version == 3.12, 3.13, 3.12), d.words(), d.words(), d.words(), d.ids("chunk:{}"),
         d.words(), version, each("['c:{}' 'c:{}'\n 'c:1']", d.index(), d.index()),
         each("['{}' '3.14' '3.12']", version), d.pick(None, 1.0, 1.0, 2.0, 6.0), d.words(),
         d.pick("[]", "[1]", "[1 2]", "[1 2 6]"), sure, enough >= 0.5, enough, label, d.words(),
         *(1 - weights[:3]), weights[3], each("[1.   {:.2f} {:.2f} 1.  ]", *d.shares(2)), y,
         1 * (label == "wrong_version"), *gates], two(y, *gates, sure, enough), ask=True)


def four_classes_by_model_and_seed(d: Draw) -> Layout:
    cases, names = d.classes(4, 160), "Electrical_Fault,Healthy,Structural_Fault,Obstruction"
    path = each("{}/{}/{}.jpg", d.pick("Train", "Valid", "Test"), named(cases, names), d.index())
    fold = np.sort(d.whole(0, 4))
    y, run, again = d.stack(cases, 6)
    p = d.probs(y, 1.7 + run // 3 / 2, 5)
    # One model's seeds are repeats of it, and may be taken together.
    return Layout(
        f"protocol,model,img_size,seed,fold,rel_path,label,prediction,{heads('p_{}', names)}",
        [named(run // 3, "grouped,grouped_audited"), named(run // 3, "convnet,transformer"),
         224 + run // 3 * 168, 42 + run % 3, again(fold), again(path), named(y, names),
         named(p.argmax(0), names), *p],
        stacked(run, many, y, p) + stacked(run // 3, many, y, p), ask=True)


def pairs_by_fold_with_tabs(d: Draw) -> Layout:
    y = d.truth(0.22, 270)
    p, cell = (0.2 + d.prob(y, 1.3) / 2).round(6), d.index()
    first, second = each("S{}", cell % 15), each("F-{}", cell // 15)
    return Layout(
        "fold,pair_id,protein1_id,protein2_id,predicted_probability,true_label,predicted_label",
        [np.arange(d.n) // 54 + 1, each("{}_{}", first, second), first, second, p, y,
         cut(p, 0.47)], two(y, p), form="tsv")


def probability_of_the_truth_first(d: Draw) -> Layout:
    y = d.truth(0.5, 800)
    p = d.prob(y, 0.7, 6)
    return Layout(
        "pair_id,conv_id,split,p_winner,p_first,first_won",
        [d.ids("p_{}"), each("c_{:x}", np.sort(d.whole(4096, 4900))), "test",
         np.where(y, p, 1 - p).round(6), p, y], two(y, p), form="jsonl")


def six_models_cut_low(d: Draw) -> Layout:
    y = d.truth(0.05, 2000)
    ps = [expit(d.margin(y, 1.5) - 3).round(8) for _ in range(5)]
    ps.append(0.13 + d.prob(y, 1.4) / 3)
    models = "Logistic_Regression,Decision_Tree,Random_Forest,Gradient_Boosting,SVM,AdaBoost"
    return Layout(f"id,actual_heart_disease,{heads('Prob_{0},Pred_{0}', models)}",
                  [d.index(), y, *weave(ps, [cut(p, 0.047) for p in ps])], two(y, *ps))


def sensors_and_reconstruction_error(d: Draw) -> Layout:
    y = d.truth(0.17)
    sensors = d.rng.normal(size=(5, d.n))
    sensors[3] += 4 * y
    error = np.exp(d.rng.normal(6 * y - 5.6, 0.7))
    return Layout("s1,s2,s3,s4,s5,is_anomaly,reconstruction_error",
                  [each("{:.18e}", c) for c in (*sensors, y, error)], two(y, error))


def rule_flag_forces_the_score(d: Draw) -> Layout:
    y = d.truth(0.65, 62)
    forced = (y == 1) & (d.rng.random(d.n) < 0.3)
    ps = [np.where(forced, 1.0, d.prob(y, 1.1)) for _ in range(3)]
    return Layout(
        "sample_id,game,label,is_unanalyzable,triggered_rules,"
        + heads("prob_{}", "M2_PurePrior,M1_SemiPrior,M3_L2LR,M4_RF"),
        [d.ids("s{}"), np.sort(d.pick("sym", "circle", "maze")), y, forced,
         blank(d.pick("Rule1", "Rule3", "Rule1|Rule3"), ~forced), ps[0], *ps], two(y, *ps))


def predictions_at_two_thresholds(d: Draw) -> Layout:
    y = d.truth(0.42, 77)
    p = d.prob(y)
    return Layout(
        "date,flood_label,predicted_probability,predicted_class_threshold_0.50,"
        "predicted_class_threshold_0.40", [d.days(), y, p, cut(p), cut(p, 0.4)], two(y, p))


def three_logits_in_a_list(d: Draw) -> Layout:
    y = d.classes(3, 450)
    z = d.logits(y)
    return Layout("premise,hypothesis,label,predicted_scores,predicted_label",
                  [d.words(), d.words(), y, z.T, z.argmax(0)], many(y, softmax(z, axis=0)),
                  form="jsonl")


def class_subtype_and_code(d: Draw) -> Layout:
    y = np.sort(d.truth(0.62, 600))
    p = d.prob(y, 2.4)
    return Layout(
        "filename,cls,pathogen,label,prob,pred,correct",
        [d.ids("IM-{:04}.jpeg"), named(y, "NORMAL,PNEUMONIA"),
         np.where(y, d.pick("bacterial", "viral"), "none"), y, p, cut(p, 0.24), y == cut(p, 0.24)],
        two(y, p))


def ten_samples_a_question(d: Draw) -> Layout:
    """The questions recur under `sample`, with answers of their own and often the same one."""
    answers = d.truth(0.45, 240)
    z, text = d.margin(answers, 1.7), d.words()
    zs = [z + d.rng.normal(0, spread, d.n) for spread in (0, 0.2, 0.7)]
    row = np.arange(800)
    given = 3 * (row // 10) + d.rng.choice(3, 800, p=[0.7, 0.2, 0.1])
    y, zs = answers[given], [z[given] for z in zs]
    return Layout("qid,sample,answer,label,s_fp16,s_int8,s_nf4",
                  [9 + row // 10 * 4, row % 10, text[given], y, *zs], two(y, *zs), ask=True)


def real_truth_and_a_tuned_cut(d: Draw) -> Layout:
    y = d.truth(0.32, 850)
    p = d.prob(y, 2, 16)
    return Layout("y_real,prob,y_pred", [y, p, cut(p, 0.59)], two(y, p))


def coded_truth_and_named_probabilities(d: Draw) -> Layout:
    y = d.truth(0.4)
    p, ids = d.prob(y, 1.8), d.hashes()
    return Layout(
        "id,text,image_path,label,image_url,sha256,phash,width,height,prediction,"
        "probability_real,probability_fake",
        [ids, d.words(), each("images/test/{}.jpg", ids), y,
         each("https://example.org/{}.jpg", ids), d.hashes(), d.hashes(),
         np.where(y | d.truth(0.3), 320.0, d.whole(400, 1900)), 1.0 * d.whole(180, 1200), cut(p),
         (1 - p).round(8), p], two(y, p))


def three_detectors_on_three_scales(d: Draw) -> Layout:
    kind = np.sort(np.maximum(d.classes(4, 800) - 1, 0))
    y, crude = cut(kind, 1), cut(kind == 1)
    ps = [0.035 * np.exp(d.margin(crude, 4) / 30 + 0.27), np.exp(d.margin(crude, 1) - 0.5),
          np.exp(d.margin(y, 2.5) - 8.5)]
    return Layout("kind,is_attack,residual_score,zscore_score,gsp_score,"
                  + heads("pred_{}", "residual,zscore,gsp"),
                  [named(kind, "normal,random_attack,stealth_attack"), y, *ps,
                   *(cut(p, np.quantile(p[y == 0], 0.97)) for p in ps)], two(y, *ps))
