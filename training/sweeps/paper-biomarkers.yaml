model: risk
title: "Table 2: AUC of each family of biomarkers"
seeds: [0, 1, 2]
families: [pooled, dynamics, entropy, recurrence, determinism, sample_entropy, higuchi, coupling, entropy+coupling]
classifiers: [logistic, forest, boosting]
modes: [masked, padded]
published:
  daic-woz:
    auc:
      pooled logistic: 0.593
      dynamics logistic: 0.637
      entropy logistic: 0.646
      entropy nested: 0.615
      entropy boosting: 0.605
      recurrence logistic: 0.629
      determinism logistic: 0.542
      sample_entropy logistic: 0.502
      higuchi logistic: 0.464
      coupling logistic: 0.566
      entropy+coupling logistic: 0.644
    entropy:
      {auc: 0.646, null_mean: 0.496, null_sd: 0.072, p: 0.017,
       true_negative: 82, false_positive: 18, false_negative: 25, true_positive: 17,
       sensitivity: 0.405, specificity: 0.820, balanced_accuracy: 0.612}
