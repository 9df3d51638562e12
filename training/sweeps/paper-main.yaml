title: "Table 1: sequence-to-one and sequence-to-sequence, with each encoder"
seeds: [0, 1, 2]
variants:  # `mean` is the workspace's encoder, which is the paper's MiniLM unless that has been changed
  seq-to-one, cls: {output: one, encoder: mental/mental-bert-base-uncased, pooling: cls}
  seq-to-seq, cls: {output: sequence, encoder: mental/mental-bert-base-uncased, pooling: cls}
  seq-to-one, mean: {output: one}
  seq-to-seq, mean: {output: sequence}
published:  # a mean and a deviation, or a single figure
  daic-woz:
    origin: Table 1a, with MentalBERT and MiniLM
    rows:
      seq-to-one, cls: {dev_mae: [4.39, 0.10], dev_rmse: [5.47, 0.43], test_mae: [3.65, 0.24], test_rmse: [4.69, 0.24]}
      seq-to-seq, cls: {dev_mae: [4.67, 0.04], dev_rmse: [5.82, 0.34], test_mae: [3.92, 0.54], test_rmse: [4.79, 0.54]}
      seq-to-one, mean: {dev_mae: [3.82, 0.09], dev_rmse: [4.84, 0.28], test_mae: [3.55, 0.15], test_rmse: [4.77, 0.53]}
      seq-to-seq, mean: {dev_mae: [4.59, 0.07], dev_rmse: [5.22, 0.30], test_mae: [3.88, 0.41], test_rmse: [5.10, 0.92]}
    systems:  # the earlier ones that Table 6 tests against
      Fang et al. 2023: {test_mae: 3.61, test_rmse: 4.76}
      Gong and Poellabauer 2017: {test_mae: 3.96, test_rmse: 4.99}
      Rohanian et al. 2019: {test_mae: 4.98, test_rmse: 6.05}
      Stepanov et al. 2018: {test_mae: 4.88, test_rmse: 5.83}
  e-daic:
    origin: Table 1b, with MentalBERT and MiniLM, on WhisperX transcripts
    rows:
      seq-to-one, cls: {dev_mae: [3.56, 0.01], dev_rmse: [4.45, 0.07], test_mae: [4.18, 0.05], test_rmse: [5.23, 0.13]}
      seq-to-seq, cls: {dev_mae: [3.55, 0.14], dev_rmse: [4.58, 0.20], test_mae: [4.20, 0.03], test_rmse: [5.39, 0.08]}
      seq-to-one, mean: {dev_mae: [3.60, 0.13], dev_rmse: [4.76, 0.14], test_mae: [4.58, 0.50], test_rmse: [5.87, 0.92]}
      seq-to-seq, mean: {dev_mae: [3.47, 0.02], dev_rmse: [4.57, 0.04], test_mae: [3.85, 0.04], test_rmse: [4.52, 0.38]}
    systems:
      Sadeghi et al. 2024, Pr3+Whisper: {test_mae: 4.22, test_rmse: 5.07}
      Sadeghi et al. 2024, with audio quality: {test_mae: 3.86, test_rmse: 4.66}
      Sadeghi et al. 2023: {test_mae: 4.26, test_rmse: 5.37}
      Ray et al. 2019: {test_mae: 4.02, test_rmse: 4.73}
