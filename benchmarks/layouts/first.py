"""Layouts of published prediction files, with invented rows."""

# Each header stays beside its columns, which one item a line would bury.
# fmt: off

from __future__ import annotations

import json

import numpy as np
from scipy.special import expit

from benchmarks.layouts.kit import (
    Draw,
    Layout,
    blank,
    cut,
    each,
    heads,
    labels,
    many,
    named,
    outcome,
    stacked,
    top,
    two,
    weave,
)


def features_then_truth_twice(d: Draw) -> Layout:
    y = d.truth(0.37, 114)
    p, names = d.prob(y, 3), "Benign,Malignant"
    of = "radius,texture,perimeter,area,smoothness,compactness,concavity,concave points,symmetry"
    kinds = ("mean {}", "{} error", "worst {}")
    header = ",".join(heads(kind, f"{of},fractal dimension") for kind in kinds)
    header += ",True_Label,Predicted_Label,Probability_Malignant,True_Name,Predicted_Name"
    features = [column for _ in kinds for column in (*d.sizes(4, y), *d.shares(6, y))]
    return Layout(header, [*features, y, cut(p), p, named(y, names), named(cut(p), names)],
                  two(y, p))


def actual_predicted_probability(d: Draw) -> Layout:
    y = d.truth(0.37, 114)
    p = d.prob(y, 3, 16)
    return Layout("Actual,Predicted,Probability_Malignant", [y, cut(p), p], two(y, p))


def eight_models_with_predictions(d: Draw) -> Layout:
    y = d.truth(0.5, 240)
    ps = d.models(y, 8)
    ps[1], ps[2], ps[5] = ps[1].round(), ps[2].round(2), (5 * ps[5]).round() / 5
    models = heads("{0}_pred,{0}_proba", "LR,DT,RF,XGB,NB,KNN,Untuned stack,Tuned stack")
    return Layout(f"dev_index,y_true,outer_fold,{models}",
                  [np.arange(d.n), y, d.whole(0, 4), *weave(map(cut, ps), ps)],
                  two(y, ps[0], *ps[2:]))


def interleaved_services_log(d: Draw) -> Layout:
    cases = d.truth(0.45, 150)
    case, digest, row = d.ids("mail-{}"), d.hashes(), d.index()
    y, model, again = d.stack(cases, 4)
    p, names, request = d.prob(y, 1.5 + model / 3, 4), "benign,phishing", d.hashes()
    sure, wait, cost = np.maximum(p, 1 - p).round(4), d.sizes(1, scale=700)[0], d.shares(1)[0] / 1e4
    tries = np.array([[{"attempt": 1, "http_status": 200, "latency_ms": ms}] for ms in wait])
    time, order = each("2026-03-01T02:{:02}:00+00:00", d.whole(0, 59)), np.argsort(again(row))
    header = (
        "sample_id,email_sha256,source_row_number,model_name,model_id,dataset_label,"
        "dataset_label_name,human_verified,started_at_utc,finished_at_utc,latency_ms,"
        "attempt_count,attempts,status,error,predicted_label,predicted_label_name,"
        "matched_ground_truth,prediction_source,p_phishing,p_benign,confidence,"
        "reported_confidence,served_model,provider,request_id,input_tokens,output_tokens,"
        "cost_usd,cost_source,invocation_count,retry_count,failed_attempt_count,"
        "unknown_cost_attempt_count")
    retry = cut(d.rng.random(d.n), 0.95)
    columns = [
        again(case), again(digest), again(row), named(model, "Ash,Birch,Cedar,Elm"),
        each("lab/m{}", model), y, named(y, names), False, time, time, wait, 1 + retry, tries, "ok",
        None, cut(p), named(cut(p), names), y == cut(p), "choice", p, (1 - p).round(4), sure,
        (2 * sure - 1).round(4), each("lab/m{}-1", model), named(model, "A,B,C,C"), request,
        d.whole(150, 600), named(model, "35,0,0,1").astype(int), cost, "usage", 1, retry, retry,
        retry]
    return Layout(header, [c[order] if isinstance(c, np.ndarray) else c for c in columns],
                  stacked(model, two, y, p), ask=True, form="jsonl")


def service_beside_baseline(d: Draw) -> Layout:
    y = d.truth(0.4, 100)
    p, old, names = d.prob(y, 2.6, 2), d.prob(y, 1.6), "ham,spam"
    flow, old_flow = (named(cut(s, 0.1) + cut(s, 0.9), "release,review,block") for s in (p, old))
    return Layout(
        "label,text,text_sha256,sample_id,status,attempt,llm_choice,p_spam,p_ham,served_model,"
        "response_id,provider,http_status,latency_s,cost_usd,error,choice_argmax_agrees,workflow,"
        "baseline_p_spam,baseline_choice,baseline_workflow,llm_correct,baseline_correct",
        [named(y, names), d.words(), d.hashes(), d.hashes(), "valid", np.arange(d.n) + 22,
         named(cut(p), names), p, (1 - p).round(2), "lab/m1", d.hashes(), "Lab", 200, *d.shares(1),
         d.shares(1)[0] / 1e4, None, True, flow, old, named(cut(old), names), old_flow,
         y == cut(p), y == cut(old)], two(y, p, old))


def endpoints_long_three_models(d: Draw) -> Layout:
    truths = d.labels(5, 250)
    case, shape = d.ids("MOL{}"), each("C{}N", d.hashes())
    _, task, again = d.stack(truths[0], 5)
    kept = d.rng.random(d.n) < 0.85
    y, task = truths.ravel()[kept], task[kept]
    ps = d.models(y, 3, 4)
    return Layout(
        "mol_id,endpoint,smiles,scaffold_smiles,y_true,prob_lr,prob_dt,prob_rf,pred_lr,pred_dt,"
        "pred_rf",
        [again(case)[kept], named(task, "NR-A,NR-B,NR-C,SR-D,SR-E"), again(shape)[kept],
         again(shape.astype("U4"))[kept], y, *ps, *map(cut, ps)],
        [reading for p in ps for reading in stacked(task, two, y, p)], ask=True)


def seeds_and_their_means(d: Draw) -> Layout:
    y = d.truth(0.47)
    ps = []
    for gap in (1.1, 1.5, 1.6):
        seeds = expit(d.margin(y, gap) + d.rng.normal(0, 0.2, (5, d.n))).round(5)
        ps += [*seeds, seeds.mean(0).round(5)]
    runs = ",".join(heads(f"p_{m}_val_{{}}", "s1,s2,s3,s4,s5,mean") for m in ("base", "cut", "mag"))
    return Layout(f"TIC_ID,final_label,Period (days),Depth_ppm,TESS_Mag,{runs}",
                  [d.index() * 99991, y, *d.sizes(1, y), *d.sizes(1, 0, 3000), *d.sizes(1), *ps],
                  two(y, *ps))


def two_named_probabilities(d: Draw) -> Layout:
    y = d.truth(0.37, 114)
    ps = d.models(y, 2)
    return Layout("row_index,actual,mlp_probability,logistic_probability", [d.index(), y, *ps],
                  two(y, *ps))


def target_beside_finer_result(d: Draw) -> Layout:
    y = d.truth(0.45, 800)
    p = d.prob(y, 1.1)
    return Layout(
        "code_module,code_presentation,id_student,final_result,target,profile,risk_probability,"
        "risk_stratum",
        [np.sort(d.pick("AAA", "BBB", "CCC")), d.pick("2021J", "2022B"), d.index(),
         named(2 * y + d.whole(0, 1), "Pass,Distinction,Fail,Withdrawn"), y,
         cut(p + d.rng.normal(0, 0.2, d.n), 0.3), p,
         named(cut(p, 0.46) + cut(p, 0.68), "Low,Moderate,High")], two(y, p))


def event_with_regression_targets(d: Draw) -> Layout:
    y = d.truth()
    p, fold = d.prob(y, 1), d.whole(1, 5)
    return Layout(
        "athlete_id,injured_in_risk_window,onset_day_offset,recovery_duration,fold,proba_injured,"
        "pred_onset,pred_recovery,fold_baseline_onset,fold_baseline_recovery,outer_train_rows,"
        "outer_train_injured_rows",
        [np.arange(d.n) + 1, y, blank(d.whole(1, 30) * 1.0, y == 0),
         blank(d.whole(5, 20) * 1.0, y == 0), fold, p, (27 - 20 * p).astype(int), d.whole(9, 15),
         15.2 + fold / 27, 11.7 - fold / 17, 320, 112], two(y, p))


def class_columns_before_truth(d: Draw) -> Layout:
    y, names = d.classes(5, 600), "Wake,N1,N2,N3,REM"
    p = d.probs(y)
    best, ranked = p.argmax(0), np.sort(p, 0)
    return Layout(
        f"{names},subject,actual_stage,predicted_stage,confidence,margin,entropy,correct",
        [*p, each("S{:03}", np.arange(d.n) // 20), named(y, names), named(best, names), ranked[-1],
         ranked[-1] - ranked[-2], -(p * np.log(p + 1e-12)).sum(0), y == best], many(y, p))


def truth_thrice_with_ensemble(d: Draw) -> Layout:
    y = d.truth(0.45)
    rule, net = d.prob(y, 2, 1), d.prob(y, 2.2)
    both, name, image = (rule + net) / 2, named(y, "normal,cystic"), d.ids("img_{}.jpg")
    return Layout(
        "ImageID,label,Binary_Label,image_path,stromal_echogenicity,stromal_std,follicle_count,"
        "follicle_density,avg_follicle_size,follicle_size_std,hough_circle_count,edge_density,"
        "peripheral_distribution,ovarian_area_index,ovarian_circularity,texture_heterogeneity,"
        "speckle_index,entropy,lbp_mean,lbp_std,intensity_variance,dt_rule_prediction,"
        "dt_rule_score,cnn_prediction,rule_score,ensemble_score,ensemble_prediction,true_label,"
        "correct",
        [image, y, name, each("test/{}/{}", name, image), *d.sizes(2, y, 50),
         d.whole(8, 40) + 25 * y, *d.sizes(3, y), d.whole(25, 99), *d.shares(1), *d.sizes(2, y, 1),
         *d.shares(1), *d.sizes(6), cut(rule), rule, net, rule, both, cut(both), y,
         1 * (y == cut(both))], two(y, rule, net, both))


def four_columns_a_label(d: Draw) -> Layout:
    y = d.labels(10, 600)
    p, row = d.prob(y, 1.5, 4), np.arange(d.n)
    calls = [f"{bird}_{call}{k}" for bird in ("ABCD", "EFGH") for k, call in enumerate("CCBBP")]
    return Layout(
        "fold,audio_file,begin_time_s,end_time_s,"
        + heads("{0}_true,{0}_pred,{0}_proba,{0}_outcome", calls),
        [row // 120 + 1, each("audio/take{}.wav", row // 30), row % 30 * 2.0, row % 30 * 2.0 + 2,
         *weave(y, cut(p), p, outcome(y, cut(p)))], labels(y, p))


def six_models_odd_names(d: Draw) -> Layout:
    y = d.truth(0.27)
    ps = d.models(y, 6)
    models = "Regresión logística,HistGradientBoosting,TabPFN-3,BERT-mini,DistilBERT-base,RoBERTa"
    return Layout(f"customerID,Churn,{heads('p_{}', models)}", [d.ids("{:04}-ABCDE"), y, *ps],
                  two(y, *ps))


def a_column_of_scores_a_class(d: Draw) -> Layout:
    """The scores of faulty images, beside those of sound ones."""
    y = np.repeat([1, 0], len(d.truth()))
    p = d.prob(y)
    p[p < 0.08] = 0
    return Layout("image,defect_score,clean_score", [d.ids("board_{}.jpg"), *p.reshape(2, -1)],
                  two(y, p), ask=True)


def few_distinct_scores(d: Draw) -> Layout:
    y = d.truth(0.04, 1500)
    p = 0.3127 + 0.0811 * (6 * d.prob(y, 3)).astype(int)
    return Layout("BlockId,label,score_last_seed",
                  [each("blk_{}", d.whole(-(2**62), 2**62)), y, p], two(y, p))


def models_named_with_commas(d: Draw) -> Layout:
    """No name says which class the scores are for."""
    y = np.sort(d.truth(0.6))
    ps = d.models(y, 6)
    who = np.where(y, d.pick("voice_a", "voice_b", "voice_c"), d.pick("corpus", "own"))
    models = [f"{model} | {audio}" for model in ("mfcc, many + phone", "net, one source",
              "net, many + phone") for audio in ("clean", "phone")]
    return Layout(
        ["clip_id", "label", "who", "seen", "lang", "gender", "text_source", *models],
        [each("{}_{}", who, d.index()), named(y, "real,fake"), who,
         np.where(np.isin(who, ["own", "voice_c"]), "never seen", "seen in training"),
         d.pick("en", "ru"), d.pick("female", "male", None), d.pick("corpus", "own"), *ps],
        two(y, *ps), ask=True)


def score_named_for_class(d: Draw) -> Layout:
    y = np.sort(d.truth(0.5))
    p, row = d.prob(y), np.arange(d.n)
    return Layout("file,true_label,fake_score",
                  [each("{}_{}.png", row // 20, row % 20), named(y, "real,fake"), p], two(y, p))


def nested_top_class_by_decoder(d: Draw) -> Layout:
    cases = d.classes(6, 300)
    row = np.arange(d.n)
    y, decoder, again = d.stack(cases, 2)
    p, row = d.probs(y, 1.5 + decoder / 2), again(row)
    return Layout(
        "shift,decoder,true_label,output.gesture,output.confidence,output.abstained,is_rest,time_s,"
        "trial_key,participant_id,session_id,decision_duration_s,start_sample,end_sample",
        [named(row // 150, "person,electrode"), named(decoder, "static_lda,adaptive"), y + 1,
         p.argmax(0) + 1, p.max(0), (decoder == 1) & (p.max(0) < 0.6), y == 5, 2 + row % 15 / 25,
         each("p{}_g{}", row // 15, y + 1), row // 15, row // 150 + 1, 0.04, 4000 + row % 15 * 81,
         4409 + row % 15 * 81],
        stacked(decoder, top, y, p.argmax(0), p.max(0)), ask=True, form="jsonl")


def prior_dummy_first(d: Draw) -> Layout:
    y = d.truth(0.45, 600)
    ps, group = d.models(y, 5), d.whole(0, 900)
    models = "dummy_prior,tfidf_logreg,tfidf_linearsvm,tfidf_nb,emb_mini_logreg,emb_small_logreg"
    return Layout(f"label,group,{heads('grouped_cv__{}', models)}",
                  [y, group, 0.45127 + group % 3 / 7001, *ps], two(y, *ps))


def rare_positives_first(d: Draw) -> Layout:
    y = np.sort(d.truth(0.03, 5000))[::-1]
    p = expit(d.margin(y, 1.3) - 3).round(8)
    return Layout("true_label,oof_prob", [y, p], two(y, p))


def yes_no_features_before_target(d: Draw) -> Layout:
    y = d.truth(0.45, 140)
    p = d.prob(y, 0.8)
    flags = [d.truth(share, d.n) for share in (0.2, 0.7, 0.1, 0.2, 0.3, 0.1)]
    return Layout(
        "last_school_ranking,main_role_biz_ops,how_many_time_founder,friction_index,worked_abroad,"
        "month_of_experience,promotions_rate,current_tenure,stickiness_index,"
        "additional_certifications,direct_message,macro_field_expertise_Engineering,female,"
        "Which describes you?_Recent Graduate,target_dropout,dropout_proba",
        [d.whole(0, 2), flags[0], d.whole(0, 4), *d.sizes(1, y, 4), flags[1], d.whole(5, 190),
         d.shares(1)[0].round(2), d.whole(0, 80), *d.sizes(1, 0, 0.7), d.whole(0, 20), *flags[2:],
         y, p], two(y, p))


def records_keyed_by_path(d: Draw) -> Layout:
    y, names = np.sort(d.classes(5, 250)), "0_real,1_dcgan,2_progan,3_stylegan2,4_stylegan3"
    p, paths = (100 * d.probs(y, 2.2)).round(2), d.ids("test/img_{:05}.jpg")
    best = p.argmax(0)
    return Layout(
        "true_class,predicted_class,display_label,source,confidence,"
        + heads("probabilities.{}", names),
        [named(y, names), named(best, names), named(best > 0, "REAL,FAKE"),
         named(best, "Real,DCGAN,ProGAN,StyleGAN2,StyleGAN3"), p.max(0), *p], many(y, p),
        form="json", text=lambda rows: json.dumps(dict(zip(paths, rows, strict=True)), indent=4))


def confidence_that_is_the_score(d: Draw) -> Layout:
    y = d.truth(0.3, 80)
    shape, texture, noise = *d.models(y, 2, 4), d.prob(1 - y, 0.8, 4)
    p, votes = (0.45 * shape + 0.55 * texture).round(4), (shape, texture, noise)
    return Layout(
        "path,true_group,true_label,prediction,confidence,confidence_tier,"
        + heads("council.{0}.vote,council.{0}.score", "contour_shape,texture_lbp,noise_check"),
        [d.ids("{}.wav"), np.where(y, "NARW", d.pick("minke", "humpback", "fin")),
         named(y, "not_NARW,NARW"), named(cut(p), "not_NARW,NARW"), p,
         named(cut(p) + cut(p, 0.8), "low,medium,high"), *weave([v >= 0.5 for v in votes], votes)],
        two(y, p, shape, texture), form="json")


def bare_model_names(d: Draw) -> Layout:
    y = d.truth(0.37, 114)
    ps = d.models(y, 4)
    return Layout("y_true,logistic_regression,random_forest,gradient_boosting,svm", [y, *ps],
                  two(y, *ps))


def two_eyes_a_patient(d: Draw) -> Layout:
    """The ids recur under `Eye`, but as other cases, and not as other models."""
    patients = d.truth(0.25, 42)
    patient = d.ids("#{:03}")
    y, eye, again = d.stack(patients, 2)
    y[-1] = 1 - y[-1]
    ps = [d.prob(y, 1) for _ in range(4)]
    return Layout("ID,Eye,Target,CNN,SVM,Random Forest,XGBoost", [again(patient), eye, y, *ps],
                  two(y, *ps), ask=True)


def coded_classes_beside_named_scores(d: Draw) -> Layout:
    y = np.maximum(d.classes(10, 600) - 7, 0)
    p = d.probs(y)
    return Layout(
        "source_row,patient_id,TSH,TT4,T3,target,class_id,prediction,"
        + heads("score_{}", "no_comment,hypothyroid_group,hyperthyroid_group"),
        [np.sort(d.index()), 700000000 + d.index(), *d.sizes(1, 5 * (y == 1), 1).round(1),
         *d.sizes(1, y == 2, 100).round(), *d.sizes(1, y == 2, 2).round(1),
         named(2 * y + d.whole(0, 1), "-,-,F,G,A,D"), y, p.argmax(0), *p], many(y, p), ask=True)


def one_letter_names(d: Draw) -> Layout:
    y = d.truth(0.13)
    p = d.prob(y, 3)
    action = np.where(d.rng.random(d.n) < 0.02, "review", named(cut(p), "likely_ham,likely_spam"))
    return Layout("id,y,p,prediction,action,redacted_text",
                  [d.hashes(), y, p, cut(p), action, d.words()], two(y, p))


def points_probability_and_error_flags(d: Draw) -> Layout:
    y = d.truth(0.5, 150)
    rules, p = (100 * d.prob(y, 1.8)).astype(int), d.prob(y, 4)
    both = (rules / 2 + 50 * p).round(1)
    kind = np.where(y, d.pick("parcel", "payroll", "invoice"), d.pick("memo", "reset", "invoice"))
    return Layout(
        "id,category,truth,rules,ml_prob,hybrid,subject,err_Rules,err_ML,err_Hybrid",
        [each("{}{:04}", named(y, "B,P"), d.index()), kind, y, rules, p, both, d.words(),
         y != cut(rules, 30), y != cut(p), y != cut(both, 50)], two(y, p, rules, both))


def logit_beside_saturated_probability(d: Draw) -> Layout:
    y = d.truth(0.5, 500)
    logit = 11.9 + d.margin(y, 0.7)
    p = expit(logit).astype(np.float32)
    return Layout("true_label,logit_pre_sigmoid,prob_post_sigmoid", [y, logit, p], two(y, logit, p))


def truth_called_group(d: Draw) -> Layout:
    y = d.truth(0.35, 52)
    p = d.prob(y, 1.4)
    line = '"{sample}","{group}",{predicted_probability}\n'
    head = '"sample","group","predicted_probability"\n'
    return Layout("sample,group,predicted_probability",
                  [d.ids("S{:06}"), named(y, "Untreated,ARDS"), p], two(y, p),
                  text=lambda rows: head + "".join(map(line.format_map, rows)))


def stacked_with_majority_first(d: Draw) -> Layout:
    cases = d.classes(2, 30)
    case = d.ids("7X{}")
    y, model, again = d.stack(cases, 4)
    p, real = d.prob(y, 1.5) * (model > 0), model > 0
    p[model == 2] = p[model == 2].round()
    return Layout(
        "model,pdb_id,y_true,y_pred,proba_multi,correct",
        [named(model, "Majority,LogisticRegression,DecisionTree,RandomForest"), again(case), y,
         cut(p), p, 1 * (y == cut(p))],
        stacked(model[real], two, y[real], p[real]) + stacked(model, two, y, p)[-1:], ask=True)


def stacked_classes_in_spanish(d: Draw) -> Layout:
    cases, names = d.classes(4, 150), "NUTRIMENTAL,SALUD,AUSENCIA,MARKETING"
    about = [d.ids("CLM-{:04}"), d.words(), named(cases, names),
             each("tipo_{}", 3 * cases + d.whole(0, 2)), d.pick("estandar", "estandar", "ambiguo"),
             d.pick("manual", "plantilla")]
    y, model, again = d.stack(cases, 3)
    p = d.probs(y, 1.1 + model / 2)
    return Layout(
        "modelo,id_claim,texto_claim,categoria,subtipo,dificultad,origen_registro,pred,confianza,"
        + heads("p_{}", names),
        [named(model, "Mini,Base,Grande"), *map(again, about), named(p.argmax(0), names), p.max(0),
         *p], stacked(model, many, y, p), ask=True)


def narrow_score_beside_uncertainty(d: Draw) -> Layout:
    y = d.truth(0.3, 600)
    p, patient = 0.42 + 0.16 * d.prob(y, 1.5), each("patient{:05}", d.whole(0, 3000))
    return Layout(
        "filepath,patient_id,true_label,pred_prob,uncertainty,mean_beta",
        [each("train/{}/study{}/view1.jpg", patient, d.index()), patient, y, p,
         0.74 - 8 * (p - 0.5) ** 2, 0.949999988079071], two(y, p))


def paired_images_over_seeds(d: Draw) -> Layout:
    """Seeds are repeats of one model, so they may be taken together."""
    y, run, _ = d.stack(np.arange(78) % 2, 5)
    p, patient = d.prob(y, 2.6), each("S{}", np.arange(d.n) % 78 // 2 + 1)
    return Layout(
        "Seed,Patient,Image,TrueLabel,PredictedProb,PredictedClass,Correct",
        [7 + 11 * run, patient, each("{}{}.png", patient, named(y, "A,B")), y, p, cut(p),
         y == cut(p)], two(y, p) + stacked(run, two, y, p), ask=True)


def named_truth_with_correct(d: Draw) -> Layout:
    y = np.sort(d.classes(2))[::-1]
    p, name = d.prob(y, 2.4, 6), named(y, "real,fake")
    return Layout(
        "filename,true_label,predicted_label,probability_fake,correct",
        [each("{}_{}.jpg", name, d.index()), name, named(cut(p), "real,fake"), p,
         1 * (y == cut(p))], two(y, p))


def split_with_rescaled_copies(d: Draw) -> Layout:
    """Only three of the four parts have a truth."""
    y = d.truth(0.45, 1200)
    part, word = np.sort(d.whole(0, 3)), each("word{}", np.arange(d.n) // 60)
    ps = [d.prob(y, gap, 7) for gap in (0.8, 1, 1, 0.5, 0.3, 1)]
    ps.append(d.prob(y, np.where(part, 1.2, 3), 7))
    return Layout(
        "pair_id,word,split,group,gold,"
        + heads("{0},rel_{0}", "cos_L5,cos_L8,cos_L12,cos_sent,jaccard,simlr,finetuned"),
        [each("{}-{}", d.index(), word), word, named(part, "train,validation,test,sampled"),
         np.where(part == 3, d.pick("EARLIER", "LATER"), "COMPARE"), blank(y * 1.0, part == 3),
         *weave(ps, [1 + 3 * p for p in ps])],
        two(y[part == 1], *(p[part == 1] for p in ps)), ask=True)


def truth_among_clinical_features(d: Draw) -> Layout:
    """Only the data says which yes-or-no column the score is for."""
    y = d.truth(0.33)
    p = d.prob(y, 1.1)
    return Layout(
        "episode_id,age,asa_class,frailty_index,baseline_mmse,acb_score,intraop_duration_min,"
        "blood_loss_ml,anesthesia_general,sleep_efficiency,circadian_disruption_true,sex,"
        "postop_delirium,actg_amplitude,actg_interdaily_stability,actg_intradaily_variability,"
        "actg_sleep_efficiency,actg_night_mean_activity,oof_pred",
        [np.arange(d.n), d.whole(650, 880) / 10, d.whole(1, 4), *d.shares(1, y),
         d.whole(200, 300) / 10, d.whole(0, 4), *d.sizes(2, 0, 150).round(1), d.truth(0.7),
         1 - d.shares(1, y)[0] / 20, *d.shares(1, y), d.pick("F", "M"), y, *d.sizes(1, -y, 8),
         1 - d.shares(1, y)[0] / 500, 0.11 + d.shares(1, y)[0] / 50, 1 - d.shares(1, y)[0] / 20,
         *d.sizes(1, y, 1.4), p], two(y, p), ask=True)


def scores_beside_a_list_of_reasons(d: Draw) -> Layout:
    y = d.truth(0.06, 1000)
    ps = [expit(d.margin(y, 1.2) - 3).round(8) for _ in range(2)]
    reasons = each('["Cause {}", "Cover: type {}", "Age {}"]', *(d.whole(1, k) for k in (2, 3, 40)))
    return Layout("PolicyNumber,label,score_lr,score_gb,reasons",
                  [np.sort(d.index()), y, *ps, reasons], two(y, *ps))


def rare_class_and_models_by_name(d: Draw) -> Layout:
    y = d.truth(0.015, 3000)
    ps = [expit(d.margin(y, 2.2) - 5) for _ in range(4)]
    ps[:2] = [(p * 200).round() / 200 for p in ps[:2]]
    return Layout("Actual,Random forest,Weighted random forest,XGBoost,SMOTE XGBoost", [y, *ps],
                  two(y, *ps))


def three_classes_and_one_score(d: Draw) -> Layout:
    y = d.classes(3)
    p, names = d.probs(y, 1.4, 10), "negative,neutral,positive"
    return Layout("id,label,tfidf,p_negative,rubert,send_for_review",
                  [d.ids("ru-{:05}"), named(y, names), named(p.argmax(0), names), p[0],
                   named(d.probs(y).argmax(0), names), p[0] >= 0.6],
                  two(y == 0, p[0]), form="jsonl")


def two_tasks_and_attributions(d: Draw) -> Layout:
    """The first score is blank with its truth. The second is for a check being conclusive."""
    y, sure, guess = d.truth(0.3, 600), d.truth(0.75, 600), d.truth(0.5, 600)
    p, q, kinds = d.prob(y, 1.2), d.prob(sure, 1.5), "INACCURATE,ACCURATE,INCONCLUSIVE"
    out = (sure == 0) | (d.truth(0.1, 600) == 1)
    first = np.where(out & (sure == 1), 2, guess)
    shap = d.rng.normal(0, 0.1, (9, d.n)).round(8) * np.linspace(0, 2, 9)[::-1, None]
    return Layout(
        "Row ID,OrigNPI,R3,CallQC,State,Specialty,Final_R3_Score_Address,oof_p_r3_wrong,"
        "oof_p_call_conclusive,both_conclusive,y_r3_wrong,"
        + heads("shap_a_feat_{}", "r3_score_numeric,r3_high_confidence,ev_total,ev_found_ratio,"
                "pv_found_any,state_high_risk,claims_n,claims_days_since,npi_deactivated")
        + ",top_reasons_r3_wrong",
        [d.index(), d.index() + 9e9, named(first, kinds),
         named(np.where(sure, guess ^ y, 2), kinds), d.pick("AA", "BB", "CC", "DD"),
         each("KIND {}", d.whole(1, 30)), np.where(first == 2, -1, 100.0 * guess), blank(p, out),
         q, ~out, blank(y * 1.0, out), *blank(shap, out), np.where(out, "Not scored", d.words())],
        two(y[~out], p[~out]) + two(sure, q), ask=True)


def stacked_by_two_last_columns(d: Draw) -> Layout:
    y, copy, again = d.stack(d.truth(0.3, 200), 4)
    case = again(np.arange(200))
    said = (d.prob(y, 0.7) * 20).round() / 20
    jury, base = d.prob(y, 0.9), d.prob(y, 0.6)
    ps = [said, jury, expit(2 * said - 2.2), base, (3 * jury + base) / 4, (said + base) / 2]
    return Layout(
        "uid,instance_id,repo,target,n_ai_total,hol_p,localization,reproduction,coherence,"
        "test_evidence,loop,scope,jury_p,hol_p_platt,base_p,stack_p,stack_hol_p,model,prefix",
        [each("repo{}-{}|{}", case // 3, case, y), each("repo{}-{}", case // 3, case),
         each("repo{}", case // 3), y, again(d.whole(8, 70)), said,
         *(1.0 * d.whole(1, 4) + cut(jury) for _ in range(6)), *ps[1:],
         named(copy // 2, "e2b,e4b"), named(copy % 2, "abs10,frac66")],
        [way for p in ps for way in stacked(copy, two, y, p)], ask=True)


def text_and_two_rounded_models(d: Draw) -> Layout:
    y = d.truth(0.48)
    ps = d.prob(y, 2.4, 3), d.prob(y, 1.4, 3)
    return Layout("headline,actual,p_hybrid,p_base", [d.words(), y, *ps], two(y, *ps))
